# The dpgeo command line. Build it from the repository's root: docker build -f docker/Dockerfile -t dpgeo .
FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY dpgeo dpgeo
COPY sql sql
RUN python -m venv /opt/dpgeo && /opt/dpgeo/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/dpgeo /opt/dpgeo
RUN useradd --uid 1000 --create-home dpgeo && install -d -o dpgeo /data
# The ledger lies beside the mounted files. Inside the container it would forget every release at exit.
ENV PATH=/opt/dpgeo/bin:$PATH DPGEO_HOME=/data/.dpgeo
USER dpgeo
WORKDIR /data
ENTRYPOINT ["dpgeo"]
CMD ["--help"]
