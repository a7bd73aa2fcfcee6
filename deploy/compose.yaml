# Three nodes on MySQL, and two sealing nodes, on one machine. See docs/install.md.
# The containers speak plain HTTP, so their ports are published on loopback only.
name: orbit

x-program: &program
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 30s

x-node: &node
  <<: *program
  command: [orbit, serve, --listen, "0.0.0.0:7420", --allow-plain-http]
  environment:
    ORBIT_DB: mysql://orbit:${MYSQL_PASSWORD:?set it in deploy/.env}@mysql:3306/orbit
    ORBIT_ADMIN_TOKEN: ${ORBIT_ADMIN_TOKEN:?set it in deploy/.env}
  depends_on:
    mysql: { condition: service_healthy }

x-sealer: &sealer
  <<: *program
  command: [orbit-seal, serve, --listen, "0.0.0.0:7430", --allow-plain-http, --store, /documents]
  environment:
    ORBIT_URL: http://node1:7420,http://node2:7420,http://node3:7420
    ORBIT_TOKEN: ${ORBIT_SEAL_TOKEN:-${ORBIT_ADMIN_TOKEN}}
    ORBIT_SEAL_SECRET: ${ORBIT_SEAL_SECRET:?set it in deploy/.env}
  volumes: [documents:/documents]
  depends_on: [node1, node2, node3]

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: orbit
      MYSQL_USER: orbit
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set it in deploy/.env}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes: [mysql:/var/lib/mysql]
    healthcheck:
      test: [CMD, mysqladmin, ping, --host, 127.0.0.1]
      interval: 2s
      retries: 90

  node1: { <<: *node, ports: ["127.0.0.1:7420:7420"] }
  node2: { <<: *node, ports: ["127.0.0.1:7421:7420"] }
  node3: { <<: *node, ports: ["127.0.0.1:7422:7420"] }
  seal1: { <<: *sealer, ports: ["127.0.0.1:7430:7430"] }
  seal2: { <<: *sealer, ports: ["127.0.0.1:7431:7430"] }

volumes:
  mysql:
  documents:
