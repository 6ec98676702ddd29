# The reference's three images: --target controller, operator or worker. Each also holds the proxy.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS common
COPY requirements.txt /app/
RUN pip install --no-cache-dir --disable-pip-version-check --requirement /app/requirements.txt
COPY pytest_spurconform /app/pytest_spurconform
RUN python -m compileall -q /app
ENV PYTHONPATH=/app PYTHONUNBUFFERED=1
USER 65532

FROM common AS controller
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "controller"]

FROM common AS operator
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "operator"]

FROM common AS worker
ENTRYPOINT ["python", "-m", "pytest_spurconform.reference", "worker"]
