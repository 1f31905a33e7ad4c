/** The last revision that opens with `initialize`. A server answers with an earlier one if it must. */
export const HANDSHAKE_REVISION = '2025-11-25';
export const STATELESS_REVISION = '2026-07-28';
