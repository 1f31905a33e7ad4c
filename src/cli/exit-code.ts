/** Drift, a DENY, or a chain that doesn't verify. */
export const EXIT_FINDING = 1;
export const EXIT_COULD_NOT_RUN = 2;
