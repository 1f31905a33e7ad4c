import type { Command } from 'commander';
import type { EnvoyOptions } from '../mesh/generate-envoy.js';
import type { EnvoyGatewayOptions, IstioOptions } from '../mesh/generate-mesh.js';
import { collect } from '../review/options.js';

function withCommonOptions(command: Command): Command {
  return command
    .option('--max-message-bytes <n>', "driftgate's limits.maxMessageBytes, if you changed it")
    .option('--json', 'print JSON in place of YAML');
}

function withMeshOptions(command: Command): Command {
  return withCommonOptions(
    command
      .option('--name <name>', 'names the resources', 'mcp')
      .option('--namespace <name>', 'where the resources go', 'default')
      .option('--asset <id>', 'the asset whose pins apply (default: the name)')
      .option('--extproc <host:port>', "driftgate's Service", 'driftgate.driftgate.svc.cluster.local:9002')
      .option('--egress <url>', "guard a vendor's server at this https:// origin, and originate TLS"),
  );
}

export function register(program: Command): void {
  const generate = program.command('generate').description('print the config for a proxy or a mesh');

  withCommonOptions(
    generate
      .command('envoy')
      .description('a whole Envoy config')
      .option('--listen <host:port>', 'where agents connect', '127.0.0.1:10000')
      .option(
        '--upstream <url>',
        "the MCP server's origin; https:// is verified (default: http://127.0.0.1:8080)",
      )
      .option('--asset <id>', 'the asset whose pins apply (default: the top-level pins)')
      .option(
        '--route <prefix,asset,url>',
        'one of several servers, in place of --upstream; repeat it',
        collect,
      )
      .option('--strip-prefix', "take each route's prefix off before forwarding")
      .option('--upstream-ca <file>', 'the authority of https:// servers (default: the system roots)')
      .option(
        '--extproc <address>',
        'HOST:PORT or unix:PATH; repeat for replicas (default: 127.0.0.1:9002)',
        collect,
      )
      .option('--extproc-ca <file>', 'reach driftgate over TLS, trusting this authority')
      .option('--extproc-name <name>', "the name in driftgate's certificate (default: its host)")
      .option('--extproc-cert <file>', "Envoy's client certificate, for mTLS")
      .option('--extproc-key <file>', 'its key')
      .option('--tls-cert <file>', 'serve agents over TLS with this certificate')
      .option('--tls-key <file>', 'its key')
      .option('--tls-client-ca <file>', "demand agents' certificates from this authority")
      .option('--jwt-issuer <url>', 'demand bearer tokens from this issuer, which name the caller')
      .option('--jwt-audience <text>', 'the audience that they must have')
      .option('--jwks <url|file>', "the issuer's keys"),
  ).action(async (options: EnvoyOptions) => {
    (await import('../mesh/generate-envoy.js')).generateEnvoy(options);
  });

  withMeshOptions(
    generate.command('istio').description("an EnvoyFilter, by default for an MCP server's sidecar"),
  )
    .option(
      '--selector <label=value>',
      'the pods whose proxies get the filter; repeat it (default: app=NAME; with --egress, all)',
      collect,
    )
    .option(
      '--port <n>',
      'the container port that receives the traffic; on a gateway, the one whose buffers are raised',
      '8080',
    )
    .option('--gateway-route <name>', "guard this VirtualService route on a gateway's pods")
    .action(async (options: IstioOptions) => {
      (await import('../mesh/generate-mesh.js')).generateIstio(options);
    });

  withMeshOptions(generate.command('envoy-gateway').description('an HTTPRoute with its policies'))
    .option('--service <name>', "the MCP server's Service (default: the name)")
    .option('--port <n>', "that Service's port", '8080')
    .option('--hostname <host>', 'the host that the route serves (default: any)')
    .option('--gateway <name>', 'an existing Gateway in the namespace (default: generate one)')
    .action(async (options: EnvoyGatewayOptions) => {
      (await import('../mesh/generate-mesh.js')).generateEnvoyGateway(options);
    });
}
