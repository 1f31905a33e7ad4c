# A counter's series may first appear above zero, which increase() misses. "unless … offset" catches that.
groups:
  - name: driftgate
    rules:
      - alert: DriftgateDown
        expr: absent(up{job="driftgate"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No driftgate replica is up, so guarded routes fail closed.
          action: >-
            Read the last lines of its log: a bad config or lock file is named there.
            Check a fix with "driftgate config check".

      - alert: DriftgateNoToolsLeft
        expr: min by (asset) (driftgate_tools_left) == 0 and max by (asset) (driftgate_tools_pinned) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Agents get no tools at all from {{ $labels.asset }}.
          action: >-
            This is most often an upgrade of the server. Review it with "driftgate diff", then approve it or
            roll the server back. "enforce.onDrift: restore" keeps tools usable through such changes.

      - alert: DriftgateDrift
        expr: >-
          sum by (asset) (increase(driftgate_lists_total{result="drifted"}[15m])) > 0
          or max by (asset) (driftgate_quarantined_tools) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.asset }} lists something other than what was approved.'
          action: >-
            Read the change with "driftgate diff" or in the registry's console, and ask the server's owner
            whether it was meant. Approve it by its digest only then.

      - alert: DriftgatePinsMissing
        expr: min by (asset) (driftgate_spec_loaded) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.asset }} has no pins, so its traffic is blocked or unchecked.'
          action: >-
            "driftgate status" gives the cause. Check the registry's address and key, and that it knows the asset.

      - alert: DriftgateUnknownAsset
        expr: >-
          sum(increase(driftgate_decisions_total{asset="(unknown asset)"}[10m])) > 0
          or sum(driftgate_decisions_total{asset="(unknown asset)"}
          unless driftgate_decisions_total{asset="(unknown asset)"} offset 10m) > 0
        labels: { severity: warning }
        annotations:
          summary: A route names an asset that the config lacks.
          action: >-
            Find the spec_unavailable evidence in the log. Add the asset, or on Envoy Gateway the route's name
            to its "routes", and run "driftgate doctor" on the route.

      - alert: DriftgatePinsStale
        expr: max by (asset) (driftgate_spec_stale) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The pins of {{ $labels.asset }} are not being refreshed.
          action: >-
            The last good pins still apply, but approvals and withdrawals don't arrive. "driftgate status" says
            whether the registry is unreachable or the lock file is broken.

      - alert: DriftgateConfigRefused
        expr: min(driftgate_config_reload_ok) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The config file was changed, and refused.
          action: The old config still applies, but a restart may fail. Run "driftgate config check" on the file.

      - alert: DriftgatePdpFailing
        expr: >-
          sum by (asset) (rate(driftgate_pdp_requests_total{outcome!="ok"}[5m]))
          / sum by (asset) (rate(driftgate_pdp_requests_total[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Most PDP calls for {{ $labels.asset }} fail.
          action: >-
            With remote-pdp, lists now rest on the last known good pins, or are blocked. Check the registry,
            and compare its latency with a2d.pdpTimeoutMs.

      - alert: DriftgatePdpDisagrees
        expr: >-
          sum by (asset) (increase(driftgate_decisions_total{class="pdp_disagreement"}[15m])) > 0
          or sum by (asset) (driftgate_decisions_total{class="pdp_disagreement"}
          unless driftgate_decisions_total{class="pdp_disagreement"} offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: The PDP and the local pins of {{ $labels.asset }} disagree.
          action: >-
            Once, just after an approval, is normal. If it goes on, compare local_verdict and pdp_verdict in the
            evidence, and check the age of the pins.

      - alert: DriftgateUnchecked
        expr: >-
          sum by (asset) (increase(driftgate_decisions_total{class="unchecked"}[15m])) > 0
          or sum by (asset) (driftgate_decisions_total{class="unchecked"}
          unless driftgate_decisions_total{class="unchecked"} offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: Messages of {{ $labels.asset }} could not be checked.
          action: >-
            The evidence's note gives the cause. For a limit, raise it in driftgate and in Envoy. For Envoy's
            settings, run "driftgate doctor". An ambiguous reply may be an attempt to slip past.

      - alert: DriftgatePaymentDenied
        expr: >-
          sum by (asset, rule) (increase(driftgate_mandate_decisions_total{verdict="DENY",mode="enforce"}[15m])) > 0
          or sum by (asset, rule) (driftgate_mandate_decisions_total{verdict="DENY",mode="enforce"}
          unless driftgate_mandate_decisions_total{verdict="DENY",mode="enforce"} offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: A payment on {{ $labels.asset }} was denied by the rule {{ $labels.rule }}.
          action: >-
            Nothing was paid. Find the caller in the log or with "driftgate audit export". If its agent may be
            compromised, run "driftgate mandate revoke".

      - alert: DriftgateLedgerFailing
        expr: sum(increase(driftgate_ledger_failures_total[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: The ledger can't be written, so payments are refused.
          action: >-
            Check PostgreSQL, or the free space of the state volume. Never start on an empty ledger to get past
            this: it would refill every budget.

      - alert: DriftgateEvidenceLost
        expr: sum by (reason) (increase(driftgate_evidence_dropped_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Evidence for the registry was dropped ({{ $labels.reason }}).
          action: Check the registry and the state volume. The log keeps the evidence, unless logLocally is off.

      - alert: DriftgateSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(driftgate_processing_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The filter adds more than 250 ms to one request in a hundred.
          action: If a replica's CPU nears one core, add replicas. Otherwise look at the PDP's latency and the ledger's disk.
