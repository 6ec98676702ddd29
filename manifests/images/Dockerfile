# --target proxy is the sidecar, which every run needs. controller, operator and worker are the reference.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS proxy
COPY requirements.txt /app/
RUN pip install --no-cache-dir --disable-pip-version-check --requirement /app/requirements.txt
COPY pytest_spurconform/__init__.py pytest_spurconform/__init__.pyi /app/pytest_spurconform/
COPY pytest_spurconform/protocol /app/pytest_spurconform/protocol
COPY pytest_spurconform/proxy /app/pytest_spurconform/proxy
RUN python -m compileall -q /app
ENV PYTHONPATH=/app PYTHONUNBUFFERED=1
USER 65532

FROM proxy AS reference
USER 0
COPY pytest_spurconform/reference /app/pytest_spurconform/reference
RUN python -m compileall -q /app
USER 65532

FROM reference AS controller
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "controller"]

FROM reference AS operator
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "operator"]

FROM reference AS worker
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "worker"]
