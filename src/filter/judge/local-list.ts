import type { Catalog, Verdict } from '../../drift/catalog.js';
import { contractHash, isDescriptor, type Descriptor, type DescriptorKind } from '../../drift/descriptor.js';
import { foldKey } from '../../mcp/fold-key.js';
import type { JsonNode } from '../../mcp/json-scanner.js';
import { parseNode } from '../../mcp/parse-json.js';
import type { JudgedList } from '../../pins/asset.js';
import type { Sighting } from '../../pins/quarantine.js';
import type { Ruling } from './ruling.js';

/** Thousands of times a large real descriptor. Parsing more would take memory out of all proportion. */
const MAX_DESCRIPTOR_VALUES = 500_000;

/** Until it is hashed, a sighting keeps its descriptor in memory. */
const MAX_UNHASHED_BYTES = 16 * 1024;

/** Roughly the memory of a verdict, and of parsed JSON for each byte of its text. */
const VERDICT_BYTES = 400;
const PARSED_BYTES_PER_BYTE = 3;

/** One entry of a list, judged by the local pins. */
export interface JudgedItem {
  /** Undefined for an entry that is no descriptor, or that clients would read under different names. */
  readonly verdict?: Verdict;
  /** Kept unless it is approved. */
  readonly descriptor?: Descriptor;
  readonly sighting?: Sighting;
  /** Its bytes say no more than its parsed value. */
  readonly isFaithful: boolean;
  readonly footprint: number;
}

const UNREADABLE: JudgedItem = { isFaithful: false, footprint: VERDICT_BYTES };

export function judgeItem(catalog: Catalog, bytes: Buffer, node: JsonNode): JudgedItem {
  const parsed = node.values <= MAX_DESCRIPTOR_VALUES ? parseNode(bytes, node) : undefined;
  if (!parsed || !isDescriptor(parsed.value)) return UNREADABLE;
  // A number past all floats has no canonical form, and is written as null.
  const descriptor = parsed.faithful
    ? parsed.value
    : (JSON.parse(JSON.stringify(parsed.value)) as Descriptor);
  let verdict = catalog.classify(descriptor);

  if (verdict.status === 'approved') {
    if (parsed.faithful) return { verdict, isFaithful: true, footprint: VERDICT_BYTES };
    // Another parser would find more in these bytes than we did, so they are replaced.
    verdict = { ...verdict, status: 'equivalent', changes: ['metadata_changed'] };
  }
  const hasOtherName = Object.keys(descriptor).some((key) => key !== 'name' && foldKey(key) === 'name');
  const size = node.end - node.start;
  return {
    verdict,
    descriptor,
    sighting: verdict.status === 'drifted' ? sightingOf(catalog.kind, verdict, descriptor, size) : undefined,
    isFaithful: parsed.faithful && !hasOtherName,
    footprint: VERDICT_BYTES + PARSED_BYTES_PER_BYTE * size,
  };
}

/** The contract is needed only when the quarantine is saved, and by then a later sighting may have replaced this. */
function sightingOf(
  kind: DescriptorKind,
  { digest, changes }: Verdict,
  live: Descriptor,
  size: number,
): Sighting {
  let hashed = size > MAX_UNHASHED_BYTES ? contractHash(kind, live) : live;
  return {
    digest,
    changes,
    get contract() {
      return typeof hashed === 'string' ? hashed : (hashed = contractHash(kind, hashed));
    },
  };
}

/** A list with the local verdict on each entry. */
export class LocalList implements JudgedList {
  readonly verdicts: Verdict[] = [];
  readonly drifted: { readonly name: string; readonly sighting: Sighting }[] = [];
  readonly footprint: number;
  /** Under the policy of the one judge that holds this list. */
  readonly rulings: { asPage?: Ruling; asWhole?: Ruling } = {};
  #namesAsApproved: ReadonlySet<string> | undefined;

  constructor(
    /** The JSON array as the server sent it. */
    readonly text: Buffer,
    readonly nodes: readonly JsonNode[],
    readonly items: readonly JudgedItem[],
  ) {
    // Its text, and at most as much again for a rewritten list.
    this.footprint = 2 * text.length;
    for (const { verdict, sighting, footprint } of items) {
      this.footprint += footprint;
      if (verdict) this.verdicts.push(verdict);
      if (verdict && sighting) this.drifted.push({ name: verdict.name, sighting });
    }
  }

  /** Of the entries that have an approved contract. */
  get namesAsApproved(): ReadonlySet<string> {
    return (this.#namesAsApproved ??= new Set(
      this.verdicts
        .filter(({ status }) => status === 'approved' || status === 'equivalent')
        .map(({ name }) => name),
    ));
  }

  /** The list as we read it, so that a PDP with another parser judges the same descriptors. */
  get bytes(): Buffer {
    if (this.items.every((item) => item.isFaithful)) return this.text;
    const read = this.items.flatMap((item) => item.descriptor ?? item.verdict?.approved?.descriptor ?? []);
    return Buffer.from(JSON.stringify(read));
  }
}
