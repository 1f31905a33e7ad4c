import { setTimeout as sleep } from 'node:timers/promises';

/** Repeats a check until it stops throwing. The deadline only keeps a failure from hanging. */
export async function eventually(check, deadlineMs = 30_000) {
  const deadline = Date.now() + deadlineMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}
