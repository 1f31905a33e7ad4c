import { availableParallelism } from 'node:os';

const shared = {
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'esnext' } }] },
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'] },
  roots: ['<rootDir>/test'],
};

export default {
  testTimeout: 60_000,
  // Most suites start a few processes, and spend much of their time waiting for them.
  maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
  projects: [
    { ...shared, displayName: 'quick', testMatch: ['**/*.test.ts'], testPathIgnorePatterns: ['/test/long/'] },
    { ...shared, displayName: 'long', testMatch: ['**/test/long/**/*.test.ts'] },
  ],
};
