import { jest } from '@jest/globals';
import { startTestGate } from './start-gate.js';

const openMcpEndpoint = jest.fn();
jest.unstable_mockModule('../../../src/api/gate/mcp-http.js', () => ({ openMcpEndpoint }));

const statusOfCall = async ({ listen }) =>
  (await fetch(`http://${listen.http}/mcp`, { method: 'POST', body: '{}' })).status;

beforeEach(() => {
  openMcpEndpoint.mockReset().mockRejectedValueOnce(new Error('EMFILE: too many open files'));
});

test('the MCP endpoint is loaded again after a failure, and then kept', async () => {
  openMcpEndpoint.mockResolvedValue({ answer: () => ({}), close: () => Promise.resolve() });
  const gate = await startTestGate();
  try {
    expect([await statusOfCall(gate), await statusOfCall(gate), await statusOfCall(gate)]).toEqual([
      500, 200, 200,
    ]);
    expect(openMcpEndpoint).toHaveBeenCalledTimes(2);
  } finally {
    await gate.close();
  }
});

test('the gate still closes after such a failure', async () => {
  const gate = await startTestGate();
  expect(await statusOfCall(gate)).toBe(500);
  await expect(gate.close()).resolves.toBeUndefined();
});
