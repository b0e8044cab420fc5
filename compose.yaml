# PostgreSQL, the API and two training workers. See docs/deployment.md.
name: cart

x-cart: &cart
  build: .
  environment:
    CART_DATABASE_URL: postgresql://cart@postgres/cart
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 20s

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: cart
      POSTGRES_PASSWORD: *password
    volumes:
      - registry:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it creates the database, the image runs a server that listens on a socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "cart"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  api:
    <<: *cart
    command: ["serve", "--no-worker"]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *cart
    command: ["worker"]
    healthcheck:
      disable: true  # a worker has no port; the metric cart_workers counts the live ones
    deploy:
      replicas: 2

volumes:
  registry:
