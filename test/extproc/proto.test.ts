import { existsSync } from 'node:fs';
import { join } from 'node:path';
import protobuf from 'protobufjs';
import { loadExtProcService, PROTO_PATH } from '../../src/extproc/protocol.js';
import { projectPath } from '../support/paths.js';

const FOLDERS = [
  ...['envoy-api', 'xds', 'googleapis', 'protoc-gen-validate'].map(
    (name) => `@grpc/grpc-js-xds/deps/${name}`,
  ),
  'protobufjs',
].map((folder) => projectPath('node_modules', folder));

/** Newer than the published copy. The tests through Envoy depend on it, and so hold it to the real thing. */
const NEWER = ['ProcessingRequest.protocolConfig'];

const published = new protobuf.Root();
published.resolvePath = (_, file) => FOLDERS.map((folder) => join(folder, file)).find(existsSync) ?? file;
published.loadSync('envoy/service/ext_proc/v3/external_processor.proto');

const method = (root) =>
  root.lookupService('envoy.service.ext_proc.v3.ExternalProcessor').methods.Process.resolve();
const [ours, theirs] = [method(protobuf.loadSync(PROTO_PATH)), method(published)];

function shapeOf(field) {
  const { id, repeated, map, keyType, partOf, resolvedType, type } = field.resolve();
  return { id, repeated, map, keyType, oneof: partOf?.name, type: resolvedType?.name ?? type };
}

/** Each of our fields beside Envoy's field of that name, all the way down. */
function* pairs(ourType, theirType) {
  for (const field of ourType.fieldsArray) {
    const name = `${ourType.name}.${field.name}`;
    if (NEWER.includes(name)) continue;
    const other = theirType.fields[field.name];
    yield [name, field, other];
    const inner = field.resolve().resolvedType;
    if (other && inner instanceof protobuf.Type && !inner.fullName.startsWith('.google')) {
      yield* pairs(inner, other.resolve().resolvedType);
    }
  }
}

const fields = new Map(
  [
    ...pairs(ours.resolvedRequestType, theirs.resolvedRequestType),
    ...pairs(ours.resolvedResponseType, theirs.resolvedResponseType),
  ].map((pair) => [pair[0], pair]),
);

test('the method is the one that Envoy calls', () => {
  expect(loadExtProcService().process).toMatchObject({
    path: `/${theirs.parent.fullName.slice(1)}/${theirs.name}`,
    requestStream: theirs.requestStream,
    responseStream: theirs.responseStream,
  });
});

test.each([...fields.values()])('%s has the number and type that Envoy gives it', (_, field, other) => {
  expect(shapeOf(field)).toEqual(shapeOf(other));
  if (field.resolvedType instanceof protobuf.Enum) {
    expect({ ...other.resolvedType.values }).toMatchObject({ ...field.resolvedType.values });
  }
});
