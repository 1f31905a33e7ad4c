import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { FILTER_ORDER } from '../../src/envoy/envoy-gateway.js';
import { EXT_PROC_FILTER } from '../../src/envoy/filter-settings.js';
import { EXAMPLES, generated, projectYaml } from '../support/examples.js';
import { describeNeeding } from '../support/requirements.js';

/** Where .ci/setup/mesh-schemas.sh puts them. */
const CRDS = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'driftgate/tools/crds');

/** Kubernetes drops a field that a schema doesn't name, which here must be an error. */
function closed(_, schema) {
  const isOpen = !schema?.properties || schema['x-kubernetes-preserve-unknown-fields'];
  return schema?.type === 'object' && !isOpen ? { additionalProperties: false, ...schema } : schema;
}

describeNeeding('the CRDs of Istio and Envoy Gateway', existsSync(CRDS))('published schemas', () => {
  const ajv = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false, logger: false });
  const validators = new Map();
  let texts;

  beforeAll(() => {
    texts = readdirSync(CRDS).flatMap((file) => readFileSync(join(CRDS, file), 'utf8').split(/^---$/m));
  });

  function validatorOf(apiVersion, kind) {
    const [group, version] = apiVersion.split('/');
    const text = texts.find(
      (crd) => crd.includes(`\n  group: ${group}\n`) && crd.includes(`\n    kind: ${kind}\n`),
    );
    const { schema } = parse(text).spec.versions.find(({ name, served }) => served && name === version);
    // The API server adds these to every schema.
    Object.assign(schema.openAPIV3Schema.properties, { apiVersion: {}, kind: {}, metadata: {} });
    return ajv.compile(JSON.parse(JSON.stringify(schema.openAPIV3Schema), closed));
  }

  function faultsOf(resource) {
    const { apiVersion, kind } = resource;
    if (!validators.has(kind)) validators.set(kind, validatorOf(apiVersion, kind));
    const validate = validators.get(kind);
    return validate(resource) ? [] : [`${kind}: ${ajv.errorsText(validate.errors)}`];
  }

  test.each(EXAMPLES.filter(([, args]) => !/^envoy( |$)/.test(args)))('accept %s', (file) => {
    expect(projectYaml(file).flatMap(faultsOf)).toEqual([]);
  });

  test('accept a route on an existing Gateway', async () => {
    const resources = await generated(
      'envoy-gateway --gateway edge --hostname mcp.example --service billing',
    );
    expect(resources.flatMap(faultsOf)).toEqual([]);
  });

  test('list the filters that come before a rate limit, none of which our order leaves behind', () => {
    const { schema } = validatorOf('gateway.envoyproxy.io/v1alpha1', 'EnvoyProxy');
    // The schema has them in their default order.
    const all = schema.properties.spec.properties.filterOrder.items.properties.name.enum;
    const behind = all.slice(
      all.indexOf(EXT_PROC_FILTER) + 1,
      all.indexOf('envoy.filters.http.ratelimit') + 1,
    );
    expect(FILTER_ORDER.map(({ name }) => name)).toEqual([...behind, 'envoy.filters.http.compressor']);
  });

  test('refuse a misspelt field', () => {
    const policy = projectYaml('deploy/envoy-gateway/route.yaml').find(({ spec }) => spec.extProc);
    policy.spec.extProc[0].failopen = false;
    expect(faultsOf(policy)).toEqual([
      expect.stringContaining('extProc/0 must NOT have additional properties'),
    ]);
  });
});
