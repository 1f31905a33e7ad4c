import type { Server } from '@grpc/grpc-js';
import { loadSync, type MessageTypeDefinition, type PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import descriptor from 'protobufjs/ext/descriptor.js';

interface MessageProto {
  name: string;
  field: { name: string; jsonName: string; typeName: string }[];
  nestedType: (MessageProto & { options: { mapEntry: boolean } | null })[];
}

interface FileProto {
  name: string;
  package: string;
  dependency: string[];
  messageType: MessageProto[];
}

const STRUCT_FILE = 'google/protobuf/struct.proto';

/** Serves reflection for proto files that import nothing but struct.proto. */
export function addReflection(server: Server, protoFiles: string[]): void {
  const definitions = Object.values(loadSync(protoFiles, { keepCase: true }));
  const message = definitions.find((one) => 'fileDescriptorProtos' in one) as MessageTypeDefinition<
    object,
    object
  >;
  const repaired: PackageDefinition = {
    all: { ...message, fileDescriptorProtos: message.fileDescriptorProtos.map(repair) },
  };
  new ReflectionService(repaired).addToServer(server);
}

/** protobufjs leaves out imports and misnames map entries, and grpcurl refuses such descriptors. */
function repair(bytes: Buffer): Buffer {
  const file = descriptor.FileDescriptorProto.decode(bytes) as unknown as FileProto;
  const fields = file.messageType.flatMap(({ field }) => field);
  if (file.package === 'google.protobuf') {
    file.name = STRUCT_FILE;
    for (const field of fields)
      field.name = field.name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  } else {
    if (fields.some(({ typeName }) => typeName.includes('google.protobuf.'))) file.dependency = [STRUCT_FILE];
    // So that a client which prints JSON uses the names that every other interface does.
    for (const field of fields) field.jsonName = field.name;
  }
  file.messageType.forEach(renameMapEntries);
  return Buffer.from(descriptor.FileDescriptorProto.encode(file).finish());
}

function renameMapEntries({ field: fields, nestedType }: MessageProto): void {
  for (const field of fields) {
    const entry = nestedType.find(({ name, options }) => options?.mapEntry && name === field.typeName);
    if (!entry) continue;
    const pascalCase = field.name.replace(/(?:^|_)([a-z])/g, (_match, letter: string) =>
      letter.toUpperCase(),
    );
    entry.name = field.typeName = `${pascalCase}Entry`;
  }
}
