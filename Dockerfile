FROM node:26-trixie-slim AS build
WORKDIR /source
COPY . .
RUN npm pack --pack-destination /tmp

FROM node:26-trixie-slim
# New clusters and pg_dump use PostgreSQL 18. Version 15 opens the volumes that it created.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates postgresql-common \
  && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
  && apt-get install -y --no-install-recommends postgresql-18 postgresql-15 \
  && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/*
COPY --from=build /tmp/loadline-*.tgz /tmp/
RUN npm install --global /tmp/loadline-*.tgz && npm cache clean --force && install -d -o node -g node /data

# No VOLUME: an anonymous one would be mistaken for persistent storage, and is lost with the container.
ENV HOST=0.0.0.0 LOADLINE_DATA_DIR=/data/loadline LOADLINE_REQUIRE_VOLUME=true
USER 1000:1000
EXPOSE 4290
HEALTHCHECK CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT ?? 4290}/readyz`).then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["loadline"]
CMD ["serve"]
