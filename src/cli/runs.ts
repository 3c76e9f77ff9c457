import { Argument, type Command, Option } from 'commander'
import { statuses } from '../runtime/core/state.ts'
import { examples, inAnyCase, wholeNumber } from './options.ts'
import type { RunActions } from './runs-actions.ts'

/** What follows each command's name in its example. */
const samples: Record<string, string> = {
  list: '--store runs.db --status waiting',
  show: 'order-42 --store runs.db',
  approve: 'order-42 call_1 --store runs.db',
  deny: 'order-42 call_1 --why "Over the limit." --store runs.db',
  cancel: 'order-42 --store runs.db',
  outcome: 'order-42 call_1 took-effect --result Refunded. --store runs.db',
  copy: '--store runs.db --to postgres://app@localhost/app',
}

const sampleOf = (name: string): string => `tableread runs ${name} ${samples[name]}`

export function register(program: Command): void {
  const runs = program
    .command('runs')
    .description('look at stored runs, and answer those that wait for a person')
    .enablePositionalOptions(false)
    .configureHelp({ showGlobalOptions: true })
    .addOption(new Option('--store <where>', "the runtime's SQLite file or PostgreSQL URL").env('TABLEREAD_STORE'))
    .addHelpText('after', examples(...['list', 'show', 'approve'].map(sampleOf)))
  const act = async (work: (actions: RunActions) => Promise<string>): Promise<void> => {
    const { withRunActions } = await import('./runs-actions.ts')
    console.log(await withRunActions(runs.opts().store, runs.getOptionValueSource('store') === 'env', work))
  }
  const onRun = (name: string, description: string): Command =>
    runs.command(name).description(description).argument('<run>', "the run's id")
  const onCall = (name: string, description: string): Command =>
    onRun(name, description).argument('<call>', 'the call\'s id, which "show" gives')
  const findings = ['took-effect', 'no-effect']

  runs
    .command('list')
    .description('list runs, newest first')
    .addOption(new Option('--status <status>', 'only these').choices(statuses).argParser(inAnyCase(statuses)))
    .option('--limit <count>', 'at most this many', wholeNumber(1, 1_000_000_000), 100)
    .option('--json', 'print JSON')
    .action((options) => act((actions) => actions.list(options)))
  onRun('show', 'show what happened in a run, and what it waits for')
    .option('--full', 'every event, with nothing cut')
    .option('--json', 'print JSON, with nothing cut')
    .action((id, options) => act((actions) => actions.show(id, options)))
  onCall('approve', 'let a waiting call run').action((id, callId) => act((actions) => actions.approve(id, callId)))
  onCall('deny', 'refuse a waiting call')
    .option('--why <text>', 'the reason, which the model is told')
    .action((id, callId, { why }) => act((actions) => actions.deny(id, callId, why)))
  onRun('cancel', "stop a run's current exchange").action((id) => act((actions) => actions.cancel(id)))
  onCall('outcome', 'record whether an interrupted call took effect')
    .addArgument(
      new Argument('<finding>', 'no-effect starts the call again').choices(findings).argParser(inAnyCase(findings)),
    )
    .option('--result <text>', "with took-effect: what the model is told as the call's result")
    .action((id, callId, finding, { result }) =>
      act((actions) => actions.outcome(id, callId, finding === 'took-effect', result)),
    )
  runs
    .command('copy')
    .description('copy every run to PostgreSQL, whole; copying again adds only what is missing')
    .requiredOption('--to <url>', 'the PostgreSQL URL')
    .action(async ({ to }) => (await import('./runs-actions.ts')).copyTo(to, runs.opts().store))
  for (const command of runs.commands) command.addHelpText('after', examples(sampleOf(command.name())))
}
