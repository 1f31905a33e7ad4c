# Made by "driftgate generate istio". After applying it, check the route with "driftgate doctor URL".
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: driftgate-mcp
  namespace: istio-system
spec:
  workloadSelector:
    labels:
      istio: ingressgateway
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter:
                name: envoy.filters.http.router
      patch:
        operation: INSERT_BEFORE
        value:
          name: driftgate.mcp.no_retries
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations:
              request_mutations:
                - remove: x-envoy-retry-on
                - remove: x-envoy-retry-grpc-on
                - remove: x-envoy-retriable-header-names
                - remove: x-envoy-retriable-status-codes
                - remove: x-envoy-hedge-on-per-try-timeout
                - remove: x-envoy-upstream-rq-per-try-timeout-ms
                - append:
                    header:
                      key: x-envoy-max-retries
                      value: "0"
                    append_action: OVERWRITE_IF_EXISTS_OR_ADD
          disabled: true
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter:
                name: envoy.filters.http.router
      patch:
        operation: INSERT_BEFORE
        value:
          name: driftgate.mcp
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
            grpc_service:
              envoy_grpc:
                cluster_name: outbound|9002||driftgate.driftgate.svc.cluster.local
                authority: driftgate
              retry_policy:
                retry_on: connect-failure,refused-stream
                num_retries: 3
                retry_back_off:
                  base_interval: 0.05s
                  max_interval: 0.5s
                retry_host_predicate:
                  - name: envoy.retry_host_predicates.previous_hosts
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
                host_selection_retry_max_attempts: 5
            failure_mode_allow: false
            message_timeout: 30s
            processing_mode:
              request_header_mode: SEND
              request_body_mode: BUFFERED
              request_trailer_mode: SEND
              response_header_mode: SEND
              response_body_mode: STREAMED
              response_trailer_mode: SEND
            send_body_without_waiting_for_header_response: true
            forward_rules:
              disallowed_headers:
                patterns:
                  - exact: authorization
                  - exact: proxy-authorization
                  - exact: cookie
                  - exact: set-cookie
                  - exact: user-agent
                  - exact: date
                  - exact: x-request-id
                  - exact: x-forwarded-proto
                  - exact: x-forwarded-for
                  - exact: x-envoy-upstream-service-time
            request_attributes:
              - xds.route_name
              - connection.uri_san_peer_certificate
            metadata_options:
              forwarding_namespaces:
                untyped:
                  - envoy.filters.http.jwt_authn
          disabled: true
    - applyTo: HTTP_ROUTE
      match:
        context: GATEWAY
        routeConfiguration:
          vhost:
            route:
              name: mcp
              action: ROUTE
      patch:
        operation: MERGE
        value:
          route:
            idle_timeout: 86400s
            upgrade_configs:
              - upgrade_type: websocket
                enabled: false
          typed_per_filter_config:
            driftgate.mcp.no_retries:
              "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutationPerRoute
            driftgate.mcp:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExtProcPerRoute
              overrides:
                grpc_initial_metadata:
                  - key: x-driftgate-asset
                    value: mcp
    - applyTo: NETWORK_FILTER
      match:
        context: GATEWAY
        listener:
          portNumber: 8080
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: MERGE
        value:
          name: envoy.filters.network.http_connection_manager
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            http2_protocol_options:
              initial_stream_window_size: 34603008
              initial_connection_window_size: 34603008
    - applyTo: LISTENER
      match:
        context: GATEWAY
        listener:
          portNumber: 8080
      patch:
        operation: MERGE
        value:
          per_connection_buffer_limit_bytes: 34603008
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: driftgate
  namespace: istio-system
spec:
  host: driftgate.driftgate.svc.cluster.local
  exportTo:
    - "."
  trafficPolicy:
    connectionPool:
      http:
        http2MaxRequests: 100000
        http1MaxPendingRequests: 100000
