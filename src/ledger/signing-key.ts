import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { DriftgateError } from '../base/error.js';
import { fileError } from '../files/file-error.js';
import { readText } from '../files/read.js';
import { createAtomically, writeAtomically } from '../files/write.js';
import { publicKeyText } from './checkpoint.js';

const PEM_BLOCK = /-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----/g;
const MAX_KEY_FILE_BYTES = 2 ** 20;

/** Beside a private key: its public half, and those of the keys that it replaced. */
const publicFileOf = (keyFile: string) => `${keyFile}.pub`;

async function readKeys(file: string, half: 'private' | 'public'): Promise<[KeyObject, ...KeyObject[]]> {
  const blocks = (await readText(file, MAX_KEY_FILE_BYTES)).match(PEM_BLOCK) ?? [''];
  try {
    const keys = blocks.map((pem) => (half === 'private' ? createPrivateKey(pem) : createPublicKey(pem)));
    if (keys.every((key) => key.asymmetricKeyType === 'ed25519')) return keys as [KeyObject];
  } catch {
    // OpenSSL's own message names only its decoder.
  }
  throw new DriftgateError('input', `${file}: not an Ed25519 ${half} key in PEM form`);
}

export async function readPrivateKey(file: string): Promise<KeyObject> {
  const [key, ...others] = await readKeys(file, 'private');
  if (others.length > 0) throw new DriftgateError('input', `${file}: holds more than one key`);
  return key;
}

export async function readPublicKeys(files: readonly string[]): Promise<KeyObject[]> {
  const keys = (await Promise.all(files.map((file) => readKeys(file, 'public')))).flat();
  return [...new Map(keys.map((key) => [publicKeyText(key), key])).values()];
}

/** The public halves of a signing key and of its predecessors. Either file may be missing. */
export function publicKeysOf(keyFile: string): Promise<KeyObject[]> {
  return readPublicKeys([publicFileOf(keyFile), keyFile].filter((file) => existsSync(file)));
}

export function toPem(keys: readonly KeyObject[]): string {
  return keys.map((key) => key.export({ type: 'spki', format: 'pem' })).join('');
}

async function writeNewKey(keyFile: string, write: typeof writeAtomically): Promise<KeyObject> {
  await mkdir(dirname(keyFile), { recursive: true, mode: 0o700 }).catch((caught: unknown) => {
    throw fileError(dirname(keyFile), 'write', caught);
  });
  const { privateKey } = generateKeyPairSync('ed25519');
  await write(keyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }), { mode: 0o600 });
  await keepPublicKeys(keyFile);
  return privateKey;
}

async function keepPublicKeys(keyFile: string): Promise<void> {
  await writeAtomically(publicFileOf(keyFile), toPem(await publicKeysOf(keyFile)));
}

/** Of processes that start together, one makes the key and all use it. */
export async function readOrCreateKey(keyFile: string): Promise<KeyObject> {
  try {
    if (!existsSync(keyFile)) return await writeNewKey(keyFile, createAtomically);
  } catch (caught) {
    if (!(caught instanceof DriftgateError && caught.code === 'conflict')) throw caught;
  }
  return readPrivateKey(keyFile);
}

/** Replaces the private key, or makes the first. The old public half is saved before the old key is lost. */
export async function rotateKey(keyFile: string): Promise<KeyObject> {
  if (existsSync(keyFile)) await keepPublicKeys(keyFile);
  return writeNewKey(keyFile, writeAtomically);
}
