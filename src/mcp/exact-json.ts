/** A number as it was written, so that no digit is lost to a float. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

export type ExactJson = null | boolean | string | JsonNumber | ExactJson[] | ExactObject;
export type ExactObject = Map<string, ExactJson>;
