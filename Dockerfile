FROM python:3.14-bookworm AS build
COPY . /source
RUN /source/docker/install /opt/framefuse

FROM python:3.14-slim-bookworm
COPY --from=build /opt/framefuse /opt/framefuse
RUN install -d -o 10001 -g 10001 /var/lib/framefuse
# Only /tmp and the catalog need be writable.
ENV PATH=/opt/framefuse/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/kernels \
    FRAMEFUSE_CATALOG=/var/lib/framefuse/catalog
USER 10001:10001
EXPOSE 50051 9464
ENTRYPOINT ["entrypoint"]
CMD ["--help"]
