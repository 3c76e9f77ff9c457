import { type Command, Option } from 'commander'
import type { EvalFlags } from './eval-actions.ts'
import { agentOption, envOption, examples, keyEnvOption, timeoutOption, wholeNumber } from './options.ts'

const agentFlags = ['agent', 'model', 'baseUrl', 'keyEnv', 'script', 'maxTurns', 'trials', 'out']
const runFlags = [...agentFlags, 'concurrency', 'timeout', 'env', 'judge', 'judgeBaseUrl', 'judgeKeyEnv', 'sandbox']

function described(option: Option, description: string): Option {
  return Object.assign(option, { description }).default(undefined)
}

/** Commander drops the "--", and with it the line between the tasks and the command. */
async function run(words: string[], flags: EvalFlags): Promise<void> {
  const dashes = process.argv.indexOf('--')
  const command = dashes < 0 ? undefined : process.argv.slice(dashes + 1)
  const { runEval } = await import('./eval-actions.ts')
  await runEval(words.slice(0, words.length - (command?.length ?? 0)), command, flags)
}

export function register(program: Command): void {
  program
    .command('eval')
    .description('run an agent on real tasks, and accept them by their results')
    .usage('<tasks...> [options] [-- <command...>]')
    .argument('<tasks...>', "task folders in Harbor's layout, or folders of them")
    .option('--model <provider:name>', "a real model, for the command or else for tableread's runtime")
    .option('--base-url <url>', 'where that model is served')
    .addOption(keyEnvOption())
    .option('--script <file>', 'play this script in place of a model, for a dry run')
    .addOption(described(agentOption(), 'run this coding agent with --model or --script'))
    .addOption(described(envOption(), 'pass this variable on to the command (repeatable)'))
    .option('--trials <n>', 'trials for each task (default: 1)', wholeNumber(1, 1000))
    .option('--concurrency <n>', 'trials at once (default: 4)', wholeNumber(1, 256))
    .addOption(described(timeoutOption(0), "end the agent after this long (default: the task's limit, or 600)"))
    .option('--max-turns <n>', "for tableread's runtime (default: 50)", wholeNumber(1, 100_000))
    .option('--judge <provider:name>', 'the model that judges rubrics')
    .option('--judge-base-url <url>', 'where the judge is served')
    .addOption(described(keyEnvOption('--judge-key-env'), "the variable that holds the judge's key"))
    .addOption(
      new Option('--sandbox <when>', 'confine with bubblewrap. Only "never" runs a real agent without it').choices([
        'auto',
        'always',
        'never',
      ]),
    )
    .option('--out <folder>', 'keep the results here, or resume those that are here (default: new, in eval-results)')
    .option('--json', 'print JSON')
    .addOption(
      new Option('--validate', 'prove each task: its solution passes, and doing nothing fails').conflicts(agentFlags),
    )
    .addOption(
      new Option('--show', 'run nothing, and show the results folder that is named').conflicts([
        ...runFlags,
        'validate',
      ]),
    )
    .addOption(
      new Option('--compare', 'run nothing, and say whether two results folders differ by more than noise').conflicts([
        ...runFlags,
        'validate',
        'show',
      ]),
    )
    .showHelpAfterError(
      'Put "--" before a command, as in: tableread eval tasks -- python agent.py. Add --help to see the usage.',
    )
    .addHelpText(
      'after',
      examples(
        'tableread eval tasks --validate',
        'tableread eval tasks/fix-pagination --script dry-run.yaml',
        'tableread eval tasks --model openai:gpt-5.5 --trials 5 -- python agent.py',
        'tableread eval tasks --model openai:gpt-5.5 --agent codex --out results/codex',
        'tableread eval --compare results/before results/after',
      ),
    )
    .action(run)
}
