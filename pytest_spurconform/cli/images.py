"""Build the proxy's and the reference's images, and print the options that use them.

Example: spurconform images --air-gapped --spur-k8s 1.34
"""

import argparse
import shlex

from pytest_spurconform._base import options
from pytest_spurconform.cluster.kind import engine, images
from pytest_spurconform.run.config import RunConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--air-gapped", action="store_true", help="also build the node and base images, from packages"
    )
    options.declare(parser.add_argument, "target", "var", "k8s", "base-image", "image-repo")


def main(arguments: argparse.Namespace) -> int:
    given = options.Options.parsed(arguments)
    roles = images.roles_of(RunConfig(given).components) if given.target else images.ROLES
    engine.name()
    if arguments.air_gapped:
        from pytest_spurconform.cluster.kind import airgap

        given.node_image = airgap.build_node_image(given.version)
        given.base_image = given.base_image or airgap.build_python_base()
    for image in images.build(given, roles).values():
        print(image)
    flags = given.arguments()
    if flags:
        print(f"options: {shlex.join(flags)}")
    return 0
