# To try it on one machine:
#
#   export FRAMEFUSE_TOKEN=$(openssl rand -hex 20)
#   docker compose up --build --wait
#   framefuse selftest --server 127.0.0.1:50051
services:
  framefuse:
    build: .
    command: [serve, --listen=0.0.0.0:50051, --metrics-listen=127.0.0.1:9464, --tokens=/etc/framefuse/tokens.toml]
    ports: ["127.0.0.1:50051:50051"]
    configs:
      - {source: tokens, target: /etc/framefuse/tokens.toml}
    volumes: ["catalog:/var/lib/framefuse"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 35s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      start_period: 3m

configs:
  tokens:
    content: |
      [admin]
      secret = "${FRAMEFUSE_TOKEN:?set it to a secret of 16 or more characters}"
      may = "manage"

volumes:
  catalog:
