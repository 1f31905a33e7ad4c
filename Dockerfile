FROM node:26.15.1-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:26.15.1-bookworm-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY proto proto
COPY console console
# Only /state and /keys are written to, so the root can be read-only. A new volume takes their owner.
RUN chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/driftgate \
  && install -d -o 1000 -g 1000 /state /keys
WORKDIR /state
USER 1000:1000
EXPOSE 9002 9003 9004 9005
ENTRYPOINT ["driftgate"]
CMD ["serve", "--config", "/etc/driftgate/driftgate.yaml"]
