# One image for the Prefect server, the worker and Dask. Build it from the project's root.
FROM python:3.11.14-slim-bookworm

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0

# The user below cannot write bytecode, and imports take two to three times as long without it.
ENV UV_COMPILE_BYTECODE=1
WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --all-extras --no-default-groups --no-install-project --no-cache
COPY README.md LICENSE ./
COPY discharge discharge
COPY flows flows
COPY deploy/prefect.yaml deploy/register.py deploy/
RUN uv sync --frozen --all-extras --no-default-groups --no-cache \
    && useradd --create-home --uid 1000 discharge \
    && install -d -o discharge /results

USER 1000
ENV PATH=/app/.venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
CMD ["discharge", "--help"]
