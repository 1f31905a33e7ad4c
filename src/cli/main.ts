#!/usr/bin/env node
import { EXIT_COULD_NOT_RUN } from './exit-code.js';

const OLDEST_NODE = 26;

// npm only warns of `engines`. An older Node can't parse the rest, or lacks a method once traffic flows.
if (parseInt(process.versions.node) < OLDEST_NODE) {
  console.error(`driftgate: needs Node ${OLDEST_NODE} or later, and this is ${process.versions.node}`);
  process.exitCode = EXIT_COULD_NOT_RUN;
} else {
  const { run } = await import('./program.js');
  await run(process.argv.slice(2));
}
