import { toolsOf } from '../../bench/filter/lists.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { FLEET_KINDS, startFleet } from '../support/fleet.js';

describeWithEnvoy('1,000 assets of 50 tools', () => {
  let fleet;
  afterEach(() => fleet?.stop());

  test.each(FLEET_KINDS)(
    'are ready within 5 s and stay under 500 MB: %s',
    async (kind) => {
      fleet = await startFleet(kind, 1000, toolsOf('middle').slice(0, 50));
      const { readyMs, intact, peakMegabytes } = await fleet.restart();
      process.stderr.write(`${kind}: ready in ${Math.round(readyMs)} ms, ${Math.round(peakMegabytes)} MB\n`);
      expect(intact).toBe(1000);
      expect(peakMegabytes).toBeLessThan(500);
      expect(readyMs).toBeLessThan(5000);
    },
    240_000,
  );
});
