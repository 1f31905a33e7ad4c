# The CRDs that Istio and Envoy Gateway publish in their Go modules. The latter has the Gateway API's too.
if [ ! -d "$DRIFTGATE_TOOLS/crds" ]; then
  command -v go >/dev/null || from_conda go-nocgo go
  (
    cd "$(mktemp -d)"
    istio=istio.io/api@v1.32.2 gateway=github.com/envoyproxy/gateway@v1.10.1
    go mod download "$istio" "$gateway"
    modules="$(go env GOMODCACHE)"
    crds="$modules/$gateway/charts/gateway-helm/charts/crds/crds"
    cp "$modules/$istio"/kubernetes/*.yaml "$crds"/*.yaml "$crds"/generated/*.yaml .
    mv "$PWD" "$DRIFTGATE_TOOLS/crds"
  )
fi
