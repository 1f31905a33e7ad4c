# Made by "driftgate generate envoy-gateway". After applying it, check the route with "driftgate doctor URL".
# driftgate's config must map the route to its asset:
#
#   assets:
#     mcp:
#       routes:
#         - httproute/default/mcp/
#
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata:
  name: mcp
  namespace: default
spec:
  filterOrder:
    - name: envoy.filters.http.wasm
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.dynamic_modules
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.geoip
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.rbac
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.local_ratelimit
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.ratelimit
      before: envoy.filters.http.ext_proc
    - name: envoy.filters.http.compressor
      before: envoy.filters.http.ext_proc
  provider:
    type: Kubernetes
    kubernetes:
      envoyService:
        type: ClusterIP
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: mcp
  namespace: default
spec:
  gatewayClassName: eg
  infrastructure:
    parametersRef:
      group: gateway.envoyproxy.io
      kind: EnvoyProxy
      name: mcp
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata:
  name: mcp
  namespace: default
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: mcp
  connection:
    bufferLimit: "34603008"
  http2:
    initialStreamWindowSize: "34603008"
    initialConnectionWindowSize: "34603008"
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: from-default
  namespace: driftgate
spec:
  from:
    - group: gateway.envoyproxy.io
      kind: EnvoyExtensionPolicy
      namespace: default
  to:
    - group: ""
      kind: Service
      name: driftgate
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata:
  name: mcp
  namespace: default
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: mcp
  extProc:
    - backendRefs:
        - name: driftgate
          namespace: driftgate
          port: 9002
      backendSettings:
        circuitBreaker:
          maxConnections: 100000
          maxPendingRequests: 100000
          maxParallelRequests: 100000
          maxParallelRetries: 100000
        retry:
          numRetries: 3
          retryOn:
            triggers:
              - connect-failure
              - refused-stream
          perRetry:
            backOff:
              baseInterval: 50ms
              maxInterval: 500ms
      failOpen: false
      messageTimeout: 30s
      processingMode:
        allowModeOverride: true
        request:
          body: Buffered
          attributes:
            - xds.route_name
            - connection.uri_san_peer_certificate
        response:
          body: Streamed
      metadata:
        accessibleNamespaces:
          - envoy.filters.http.jwt_authn
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  name: mcp
  namespace: default
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: mcp
  circuitBreaker:
    maxConnections: 100000
    maxPendingRequests: 100000
    maxParallelRequests: 100000
  retry:
    numRetries: 0
  timeout:
    http:
      streamIdleTimeout: 86400s
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: mcp
  namespace: default
spec:
  parentRefs:
    - name: mcp
  rules:
    - backendRefs:
        - name: mcp
          port: 8080
      filters:
        - type: RequestHeaderModifier
          requestHeaderModifier:
            remove:
              - x-envoy-retry-on
              - x-envoy-retry-grpc-on
              - x-envoy-retriable-header-names
              - x-envoy-retriable-status-codes
              - x-envoy-hedge-on-per-try-timeout
              - x-envoy-upstream-rq-per-try-timeout-ms
            set:
              - name: x-envoy-max-retries
                value: "0"
      timeouts:
        request: 0s
