import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJsonFile } from '../../src/files/json-file.js';
import { readState, writeState } from '../../src/files/state-file.js';
import { validate } from '../../src/files/validate.js';
import { FileWatcher, stampOf } from '../../src/files/watcher.js';
import { createAtomically, writeAtomically } from '../../src/files/write.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/paths.js';

let folder, file;
beforeEach(() => {
  folder = scratchFolder();
  file = join(folder, 'a.json');
});

describe('readJsonFile', () => {
  test('reads a file with a BOM and CRLF like a clean one', async () => {
    writeFileSync(file, '\uFEFF{\r\n"a": 1\r\n}\r\n');
    expect(await readJsonFile(file)).toEqual({ a: 1 });
  });

  test.each([
    ['{\n"a":1,\n"a":2}', /a\.json: line 3, column 1: .*(duplicate|twice)/],
    ['{\n"a":1,}', /a\.json: line 2, column 7: /],
    [Buffer.from('\uFEFF{}', 'utf16le'), /a\.json: .*not UTF-8/],
  ])('refuses %j with the place and the cause', async (content, message) => {
    writeFileSync(file, content);
    await expect(readJsonFile(file)).rejects.toThrow(message);
  });

  test('names a missing file, a folder and a file past the limit', async () => {
    await expect(readJsonFile(file)).rejects.toThrow(`${file}: can't read: no such file or directory`);
    await expect(readJsonFile(folder)).rejects.toThrow('it is a folder');
    writeFileSync(file, '[1,2,3]');
    await expect(readJsonFile(file, 6)).rejects.toThrow(`${file}: larger than the limit of 6 bytes`);
  });
});

describe('validate', () => {
  const schema = z.strictObject({
    amount: z.int(),
    list: z.array(z.union([z.enum(['a', 'b']), z.strictObject({ value: z.string() })])).optional(),
  });

  test.each([
    [{ amuont: 1 }, 'f: amuont: unknown key; did you mean "amount"?'],
    [{ amount: 1, 'x y': 1 }, 'f: ["x y"]: unknown key; the keys here are amount, list'],
    [JSON.parse('{"amount":1,"__proto__":1}'), 'f: __proto__: unknown key; the keys here are amount, list'],
    [{}, 'f: amount: is required'],
    [{ amount: 'secret' }, 'f: amount: expected number, received string'],
    [{ amount: 1, list: ['a', { value: 1 }] }, 'f: list[1].value: expected string, received number'],
    [{ amount: 1, list: ['c'] }, 'f: list[0]: must be a or b, or expected object, received string'],
  ])('explains %j', (value, message) => {
    expect(() => validate(schema, value, 'f')).toThrow(message);
  });
});

describe('writing', () => {
  test('of many that create one file at once, one wins and none overwrites', async () => {
    const results = await Promise.allSettled(
      ['0', '1', '2', '3'].map((text) => createAtomically(file, text)),
    );
    const winner = results.findIndex(({ status }) => status === 'fulfilled');
    expect(results.filter(({ reason }) => reason?.code === 'conflict')).toHaveLength(3);
    expect(readFileSync(file, 'utf8')).toBe(String(winner));
    expect(readdirSync(folder)).toEqual(['a.json']);
  });

  test('a failure names the file, not its temporary twin', async () => {
    const path = join(folder, 'absent', 'b.json');
    for (const write of [writeAtomically, createAtomically]) {
      await expect(write(path, '')).rejects.toThrow(`${path}: can't write: no such file or directory`);
    }
  });

  test('state is private, and a newer version of it is refused', async () => {
    await writeState(file, 2, { a: 1 });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await readState(file, 2, z.object({ a: z.number() }))).toEqual({ a: 1 });
    await expect(readState(file, 1, z.object({}))).rejects.toThrow('version 2 is newer');
  });
});

describe('FileWatcher', () => {
  async function watched(path) {
    const seen = [];
    const read = async () => void seen.push(await readJsonFile(path).catch(() => 'unreadable'));
    const stop = new FileWatcher().watch(path, await stampOf(path), read);
    return { stop, sees: (value) => eventually(() => expect(seen.at(-1)).toBe(value)) };
  }

  test('follows a write in place, a rename over the file, its removal and its return', async () => {
    writeFileSync(file, '1');
    const { sees, stop } = await watched(file);
    writeFileSync(file, '2');
    await sees(2);
    writeFileSync(`${file}~`, '3');
    renameSync(`${file}~`, file);
    await sees(3);
    rmSync(folder, { recursive: true });
    await sees('unreadable');
    mkdirSync(folder);
    writeFileSync(file, '4');
    await sees(4);
    stop();
  });

  test("follows each swap of a ConfigMap's ..data link", async () => {
    function project(version) {
      mkdirSync(join(folder, `..${version}`));
      writeFileSync(join(folder, `..${version}`, 'a.json'), String(version));
      symlinkSync(`..${version}`, join(folder, '..data_tmp'));
      renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
      rmSync(join(folder, `..${version - 1}`), { recursive: true, force: true });
    }
    project(1);
    symlinkSync('..data/a.json', file);
    const { sees, stop } = await watched(file);
    for (const version of [2, 3]) {
      project(version);
      await sees(version);
    }
    stop();
  });
});
