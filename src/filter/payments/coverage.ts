import { isJsonObject } from '../../base/json.js';
import type { MandatePolicy, ToolMapping } from '../../config/mandates.js';
import type { Catalog } from '../../drift/catalog.js';
import { constantProblems, schemaFit, type SchemaFit } from '../../mandate/inline/schema-fit.js';

/** A mapping, as it fits every approved variant of its tool. */
export function fitOf(name: string, mapping: ToolMapping, pinned: Catalog | undefined): SchemaFit {
  const fits = (pinned?.variants(name) ?? []).map(({ descriptor }) =>
    schemaFit(mapping, descriptor.inputSchema ?? {}),
  );
  const lack = pinned ? 'the tool is not pinned' : 'no pins are loaded';
  const problems = [
    ...constantProblems(mapping),
    ...(fits.length > 0 ? [] : [`${lack}, so there is no input schema to check the mapping against`]),
    ...fits.flatMap((fit) => fit.problems),
  ];
  return {
    problems: [...new Set(problems)],
    shutOut: [...new Set(fits.flatMap((fit) => fit.shutOut))],
    amountMayBeText: fits.every((fit) => fit.amountMayBeText),
  };
}

/** Whether a tool that is not mapped may be called. */
export function passesUnmapped(policy: MandatePolicy, pinned: Catalog | undefined, name: string): boolean {
  if (policy.exempt.has(name)) return true;
  const variants = pinned?.variants(name) ?? [];
  return (
    variants.length > 0 &&
    variants.every(
      ({ descriptor: { annotations } }) => isJsonObject(annotations) && annotations.readOnlyHint === true,
    )
  );
}

/** Why calls of a mapped tool are all denied. Without pins, only what is wrong whatever they turn out to be. */
export function mappingProblems(policy: MandatePolicy, pinned: Catalog | undefined): string[] {
  return [...policy.tools].flatMap(([name, mapping]) =>
    (pinned ? fitOf(name, mapping, pinned).problems : constantProblems(mapping)).map(
      (problem) => `mandates.tools.${name}: ${problem}`,
    ),
  );
}

/** The pinned tools, and the arguments of mapped tools, that default deny refuses. */
export function shutOut(policy: MandatePolicy, pinned: Catalog | undefined): string[] {
  return (pinned?.names() ?? []).flatMap((name) => {
    const mapping = policy.tools.get(name);
    if (mapping) return fitOf(name, mapping, pinned).shutOut.map((pointer) => `${name} ${pointer}`);
    return passesUnmapped(policy, pinned, name) ? [] : [name];
  });
}
