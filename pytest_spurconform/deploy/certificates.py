"""Stands in for what makes a webhook's certificate at an install: cert-manager, or a kube-webhook-certgen Job."""

import base64
import contextlib
import datetime
import functools
import ipaddress
import itertools

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import pki
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json, containers_of, name_of

GROUP = "cert-manager.io"
INJECT_FROM = f"{GROUP}/inject-ca-from"
_INJECT_FROM_SECRET = f"{GROUP}/inject-ca-from-secret"
_LIFETIME = datetime.timedelta(days=90)
_CLOCK_SKEW = datetime.timedelta(hours=1)
_KEYSTORES = {"pkcs12": "p12", "jks": "jks"}  # both are PKCS #12, which Java also opens as a JKS
_Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey


def is_cert_manager(obj: Json) -> bool:
    """Whether this is the workload of cert-manager's own controller."""
    if obj["kind"] not in manifests.WORKLOADS:
        return False
    containers = containers_of(manifests.pod_spec_of(obj))
    return any("cert-manager-controller" in f"{one.get('name')} {one.get('image')}" for one in containers)


def certgen_call(obj: Json) -> tuple[str, dict[str, str]] | None:
    """The subcommand and the flags, if this is a Job that runs kube-webhook-certgen and nothing else."""
    containers = containers_of(manifests.pod_spec_of(obj)) if obj["kind"] == "Job" else []
    if len(containers) != 1 or "kube-webhook-certgen" not in containers[0].get("image", ""):
        return None
    words = [str(word) for word in containers[0].get("args", [])]
    if words[:1] not in (["create"], ["patch"]):
        return None
    flags = {}
    for word, following in itertools.pairwise([*words, "--"]):
        flag, equals, value = word.partition("=")
        if not equals:
            value = "true" if following.startswith("--") else following
        flags[flag.removeprefix("--")] = value.replace("$(POD_NAMESPACE)", obj["metadata"]["namespace"])
    return words[0], flags


def client_configs(obj: Json) -> list[Json]:
    """The parts of an object that tell the API server of a service to call, and of its CA."""
    if obj["kind"] in manifests.WEBHOOKS:
        return [webhook.get("clientConfig", {}) for webhook in obj.get("webhooks", [])]
    if obj["kind"] == "APIService":
        return [obj["spec"]] if "service" in obj.get("spec", {}) else []
    if obj["kind"] == manifests.CRD:
        webhook = (obj["spec"].get("conversion") or {}).get("webhook") or {}
        return [webhook["clientConfig"]] if webhook.get("clientConfig") else []
    return []


class Authority:
    """One CA signs for every issuer of an install. All objects that it is given have their namespace set."""

    def __init__(self) -> None:
        self.certgen_patches: list[dict[str, str]] = []
        """The flags of each such Job so far. What one did outlasts an upgrade that does not run it again."""
        self._name = _name("spurconform stand-in issuer")
        self._issued: set[str] = set()  # each Certificate, as namespace/name

    def secret_for(self, certificate: Json, objects: list[Json]) -> Json:
        spec = certificate.get("spec", {})
        namespace = certificate["metadata"]["namespace"]
        if "secretName" not in spec:
            raise HarnessError(f"{manifests.title_of(certificate)} has no spec.secretName; give it one")
        options = spec.get("privateKey", {})
        if spec.get("isCA"):
            key: _Key = self._key
            pem = self._pem
        else:
            key = _new_key(options.get("algorithm", "RSA"))
            hosts = [*spec.get("dnsNames", []), *spec.get("ipAddresses", [])]
            pem = self._issue(certificate, key, spec.get("commonName"), hosts)
        self._issued.add(f"{namespace}/{name_of(certificate)}")
        files = {"ca.crt": self._pem, "tls.crt": pem, "tls.key": _key_pem(key, options.get("encoding"))}
        for layout, suffix in _KEYSTORES.items():
            keystore = spec.get("keystores", {}).get(layout, {})
            if keystore.get("create"):
                password = _password(certificate, keystore, objects)
                stores = self._stores(key, pem, keystore.get("alias", "certificate"), password)
                files |= {f"{name}.{suffix}": content for name, content in stores.items()}
        metadata = spec.get("secretTemplate", {}) | {"name": spec["secretName"], "namespace": namespace}
        return _secret(metadata, files) | {"type": "kubernetes.io/tls"}

    def inject(self, objects: list[Json]) -> None:
        """Does what cert-manager's annotations ask for."""
        bundles: Json = {}
        for secret in (obj for obj in objects if obj["kind"] == "Secret"):
            place = f"{secret['metadata']['namespace']}/{name_of(secret)}"
            bundles[place] = (secret.get("data") or {}).get("ca.crt")
        for obj in objects:
            if manifests.annotation(obj, INJECT_FROM) in self._issued:
                _trust(obj, pki.encode(self._pem))
            elif bundles.get(manifests.annotation(obj, _INJECT_FROM_SECRET)):
                _trust(obj, bundles[manifests.annotation(obj, _INJECT_FROM_SECRET)])

    def certgen_create(self, job: Json, flags: dict[str, str]) -> Json:
        """The Secret that the Job would make."""
        if not {"host", "secret-name"} <= flags.keys():
            raise HarnessError(f"{manifests.title_of(job)} lacks --host or --secret-name; give it both")
        key = _new_key("ECDSA")
        files = {
            flags.get("ca-name", "ca"): self._pem,
            flags.get("cert-name", "cert"): self._issue(job, key, None, flags["host"].split(",")),
            flags.get("key-name", "key"): _key_pem(key, None),
        }
        namespace = flags.get("namespace", job["metadata"]["namespace"])
        return _secret({"name": flags["secret-name"], "namespace": namespace}, files)

    def certgen_patch(self, flags: dict[str, str], objects: list[Json]) -> None:
        patched = [f"APIService/{flags.get('apiservice-name')}"]
        for kind in ("Mutating", "Validating"):
            if flags.get(f"patch-{kind.lower()}") != "false":
                patched.append(f"{kind}WebhookConfiguration/{flags.get('webhook-name')}")
        for obj in objects:
            if manifests.title_of(obj) in patched:
                _trust(obj, pki.encode(self._pem))
                for webhook in obj.get("webhooks", []) if flags.get("patch-failure-policy") else []:
                    webhook["failurePolicy"] = flags["patch-failure-policy"]

    @functools.cached_property
    def _key(self) -> _Key:
        return _new_key("ECDSA")

    @functools.cached_property
    def _pem(self) -> bytes:
        # It may sign data, certificates and revocation lists.
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        builder = self._builder(self._name, self._key, is_ca=True).add_extension(usage, critical=True)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def _stores(self, key: _Key, pem: bytes, alias: str, password: bytes) -> dict[str, bytes]:
        lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        ca = x509.load_pem_x509_certificate(self._pem)
        leaf = x509.load_pem_x509_certificate(pem)
        return {
            "keystore": pkcs12.serialize_key_and_certificates(alias.encode(), key, leaf, [ca], lock),
            "truststore": pkcs12.serialize_java_truststore([pkcs12.PKCS12Certificate(ca, b"ca")], lock),
        }

    def _issue(self, asker: Json, key: _Key, common_name: str | None, hosts: list[str]) -> bytes:
        # Not through trustme, which refuses names that cert-manager takes, such as a scaffold's SERVICE_NAME.
        try:
            builder = self._builder(_name(common_name or name_of(asker)[:64]), key, is_ca=False)
            if hosts:
                names = x509.SubjectAlternativeName(map(_alternative_name, hosts))
                builder = builder.add_extension(names, critical=False)
        except (ValueError, TypeError) as error:
            raise HarnessError(f"{manifests.title_of(asker)} has a name to correct: {error}") from error
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def _builder(self, subject: x509.Name, key: _Key, *, is_ca: bool) -> x509.CertificateBuilder:
        now = datetime.datetime.now(datetime.UTC)
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SKEW)
            .not_valid_after(now + _LIFETIME)
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(signer, critical=False)
        )


def _password(certificate: Json, keystore: Json, objects: list[Json]) -> bytes:
    if "password" in keystore:
        return str(keystore["password"]).encode()
    name = keystore["passwordSecretRef"]["name"]
    key = keystore["passwordSecretRef"]["key"]
    for obj in objects:
        is_beside = obj["metadata"].get("namespace") == certificate["metadata"]["namespace"]
        if is_beside and manifests.title_of(obj) == f"Secret/{name}":
            if key in (obj.get("stringData") or {}):
                return str(obj["stringData"][key]).encode()
            with contextlib.suppress(KeyError, TypeError, ValueError):
                return base64.b64decode(obj["data"][key])
    raise HarnessError(
        f"{manifests.title_of(certificate)} takes its keystore's password from the key {key} of Secret/{name}; "
        "add that to `manifests`"
    )


def _trust(obj: Json, bundle: str) -> None:
    for config in client_configs(obj):
        if not config.get("insecureSkipTLSVerify"):  # an APIService may not have both
            config["caBundle"] = bundle


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    with contextlib.suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(host))
    return x509.DNSName(host)


def _new_key(algorithm: str) -> _Key:
    return (
        rsa.generate_private_key(65537, 2048)
        if algorithm == "RSA"
        else ec.generate_private_key(ec.SECP256R1())
    )


def _key_pem(key: _Key, encoding: str | None) -> bytes:
    formats = serialization.PrivateFormat
    layout = formats.PKCS8 if encoding == "PKCS8" else formats.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption())


def _secret(metadata: Json, files: dict[str, bytes]) -> Json:
    data = {name: pki.encode(content) for name, content in files.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
