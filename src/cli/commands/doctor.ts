import { Option, type Command } from 'commander';
import type { DoctorOptions } from '../doctor/run.js';
import { addServerOptions } from '../review/options.js';

export function register(program: Command): void {
  const doctor = program
    .command('doctor')
    .description('find out whether a route is guarded; exits 1 if not. Calls no tool')
    .argument('<url>', 'the MCP endpoint, as agents reach it')
    .option('--lock <file>', 'check the pins in force, and what the route lists, against this lock file')
    .option('--asset <id>', 'the asset that the route should have')
    .addOption(
      new Option('--mode <mode>', 'the mode that it should be in')
        .choices(['enforce', 'warn', 'observe'])
        .default('enforce'),
    )
    .option('--json', 'print the findings as JSON');
  addServerOptions(doctor).action(async (url: string, options: DoctorOptions) =>
    (await import('../doctor/run.js')).runDoctor(url, options),
  );
}
