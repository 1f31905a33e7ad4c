import { nextAllowedAt } from '../../src/mandate/frequency.js';

test.each([
  ['daily', '2027-01-31T10:00:00Z', '2027-02-01T10:00:00Z'],
  ['weekly', '2027-12-28T10:00:00Z', '2028-01-04T10:00:00Z'],
  ['biweekly', '2027-01-01T10:00:00Z', '2027-01-15T10:00:00Z'],
  ['monthly', '2027-02-01T10:00:00Z', '2027-03-01T10:00:00Z'],
  ['monthly', '2027-01-31T10:00:00Z', '2027-02-28T10:00:00Z'],
  ['quarterly', '2027-11-30T10:00:00Z', '2028-02-29T10:00:00Z'],
  ['annually', '2028-02-29T10:00:00Z', '2029-02-28T10:00:00Z'],
])('a %s payment at %s may be repeated from %s', (frequency, last, next) => {
  expect(nextAllowedAt(Date.parse(last), frequency)).toBe(Date.parse(next));
});
