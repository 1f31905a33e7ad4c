# Made by "driftgate generate envoy". Run it with: envoy -c FILE
static_resources:
  listeners:
    - name: mcp
      address:
        socket_address:
          address: 0.0.0.0
          port_value: 10000
      enable_reuse_port: false
      connection_balance_config:
        exact_balance: {}
      per_connection_buffer_limit_bytes: 34603008
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: mcp
                stream_idle_timeout: 86400s
                request_headers_timeout: 60s
                request_timeout: 300s
                generate_request_id: false
                server_header_transformation: PASS_THROUGH
                scheme_header_transformation:
                  match_upstream: true
                http2_protocol_options:
                  initial_stream_window_size: 34603008
                  initial_connection_window_size: 34603008
                route_config:
                  name: mcp
                  virtual_hosts:
                    - name: mcp
                      routes:
                        - name: mcp_0
                          match:
                            prefix: /
                          route:
                            cluster: mcp_0
                            timeout: 0s
                            host_rewrite_literal: demo:8080
                          typed_per_filter_config:
                            envoy.filters.http.ext_proc:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExtProcPerRoute
                              overrides:
                                grpc_initial_metadata:
                                  - key: x-driftgate-asset
                                    value: demo
                                  - key: x-driftgate-route-prefix
                                    value: /
                      domains:
                        - "*"
                http_filters:
                  - name: driftgate.no_retries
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
                  - name: envoy.filters.http.ext_proc
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                      grpc_service:
                        envoy_grpc:
                          cluster_name: driftgate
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
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      suppress_envoy_headers: true
  clusters:
    - name: driftgate
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      connect_timeout: 1s
      load_assignment:
        cluster_name: driftgate
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address:
                      address: driftgate
                      port_value: 9002
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
      common_lb_config:
        update_merge_window: 0s
      health_checks:
        - grpc_health_check:
            authority: driftgate
          interval: 1s
          no_traffic_interval: 1s
          timeout: 5s
          unhealthy_threshold: 1
          healthy_threshold: 1
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options:
            max_requests_per_connection: 500
          explicit_http_config:
            http2_protocol_options: {}
    - name: mcp_0
      type: LOGICAL_DNS
      dns_lookup_family: ALL
      connect_timeout: 5s
      load_assignment:
        cluster_name: mcp_0
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address:
                      address: demo
                      port_value: 8080
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options:
            idle_timeout: 4s
          explicit_http_config:
            http_protocol_options: {}
