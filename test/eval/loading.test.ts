import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { EvalSetupError } from 'tableread/eval'
import { expect, test } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { honest, run, sh, type TaskFiles, task, trialOf } from './tasks.ts'

const toml = (text: string) => ({ 'task.toml': text })
const docker = (text: string) => ({ 'environment/Dockerfile': `FROM debian\nWORKDIR /app\n${text}\n` })

test.each<[TaskFiles, string]>([
  [toml('[agent]\ntimeout_sec = = 1'), 'task.toml:2: this is not TOML'],
  [toml('\n[agent]\ntimeout_sec = "5m"'), 'task.toml:3: "agent.timeout_sec" must be a number of seconds'],
  [toml('[agent]\ntimeout = 5'), 'task.toml:2: there is no key "timeout". Did you mean "timeout_sec"?'],
  [toml('[tableread]\nunchaged = []'), 'task.toml:2: there is no key "tableread.unchaged". Did you mean "unchanged"?'],
  [toml('[Tableread]\nunchanged = []'), 'task.toml:1: there is no table "Tableread". Did you mean "tableread"?'],
  [toml('[verifier]\nunchanged = []'), 'task.toml:2: "verifier.unchanged" would be ignored here'],
  [toml('[tableread]\nunchanged = ["note.txt"]'), 'task.toml:2: "note.txt" matches no starting file'],
  [toml('[[tableread.ran]]\ncommand = "ls"\n[[tableread.ran]]\ncommand = "ls | wc"'), 'task.toml:4: "tableread.ran.'],
  [toml('[tableread]\nrubric = "Tidy."'), 'task.toml: it has a rubric, which needs --judge'],
  [toml('[verifier.env]\nKEY = "$' + '{HOME}"'), 'task.toml:2: this task asks for your HOME'],
  [toml('[environment]\ngpus = 1'), 'task.toml:2: this task needs a GPU'],
  [toml('[environment]\nnetwork_mode = "allowlist"'), 'task.toml:2: this task needs a network allowlist'],
  [toml('[agent]\nallowed_hosts = ["a.example"]'), 'task.toml:2: this task needs a network allowlist'],
  [toml('[verifier]\nenvironment_mode = "separate"'), 'task.toml:2: this task needs a separate environment'],
  [toml('[agent]\nuser = "guest"'), 'task.toml:2: this task needs a user account'],
  [
    toml('[verifier]\nnetwork_mode = "no-network"'),
    'task.toml: this task asks for no network, which needs the sandbox',
  ],
  [toml('[agent]\nallow_internet = false'), 'task.toml:2: "agent.allow_internet" would be ignored'],
  [
    { ...toml('[tableread]\nunchanged = [".git"]'), 'environment/.git/HEAD': '' },
    'task.toml:2: ".git" matches only files that are never compared',
  ],
  [{ 'task.toml': undefined }, 'task.toml: there is no such file'],
  [{ 'instruction.md': ' \n' }, 'instruction.md:1: it is empty'],
  [{ 'instruction.md': Buffer.from('\ufeffHi', 'utf16le') }, 'instruction.md: the file is not UTF-8 text'],
  [{ 'tests/test.sh': undefined }, 'tests/test.sh: there is no such file'],
  [{ 'tests/test.sh': '#!/bin/sh\n# To do\n' }, 'tests/test.sh:1: it is empty, so any agent would pass'],
  [{ 'tests/test.sh': 'true\ncat /app/answer.txt' }, 'tests/test.sh:2: /app exists only in the sandbox'],
  [docker('RUN apt-get install -y jq'), 'environment/Dockerfile:3: this task needs an image build'],
  [docker('COPY notes.txt /etc/'), 'environment/Dockerfile:3: this task needs an image build'],
  [docker('COPY . notes.txt\nCOPY . .'), 'environment/Dockerfile:4: "notes.txt" would be both a file and a folder'],
  [docker('COPY --from=node notes.txt .'), 'environment/Dockerfile:3: this task needs an image build'],
  [docker('copy <<END a\nRUN\nEND'), 'environment/Dockerfile:3: this task needs an image build, because this COPY'],
  [docker('COPY absent.txt .'), 'environment/Dockerfile:3: there is no "absent.txt"'],
  [{ 'environment/docker-compose.yaml': '' }, 'environment/docker-compose.yaml:1: this task needs containers'],
])('%j is refused before any trial', async (files, message) => {
  const [tasks, out] = [workspace(), workspace()]
  task({}, join(tasks, 'a-good-one'))
  task(files, join(tasks, 'bad'))
  const error = await run(tasks, { command: honest, out }).catch((error) => error)
  expect(error).toBeInstanceOf(EvalSetupError)
  expect(error.message).toContain(`bad/${message}`)
  expect(readdirSync(out)).toEqual([])
})

test('every malformed task is named at once', async () => {
  const tasks = workspace()
  for (const name of ['one', 'two']) task(toml('['), join(tasks, name))
  await expect(run(tasks, { command: honest })).rejects.toThrow(/one\/task\.toml:1.*\n.*two\/task\.toml:1/)
})

test.each([
  [{ trails: 2 }, 'evaluate has no option "trails". Did you mean "trials"?'],
  [{ trials: 0 }, '"trials" must be a whole number from 1 to 1,000.'],
  [{ command: undefined }, 'Name the agent'],
  [{ command: ['no-such-agent'] }, 'Cannot start "no-such-agent"'],
  [{ env: ['NO_SUCH_VARIABLE'] }, 'there is no such variable'],
  [{ model: 'openai:a', script: [] }, 'Give --model or --script, not both.'],
  [{ model: 'gpt-5.5' }, 'is not PROVIDER:NAME'],
])('the options %j are refused', async (options, message) => {
  const error = await run(task(), { command: honest, ...options }).catch((error) => error)
  expect(error).toBeInstanceOf(EvalSetupError)
  expect(error.message).toContain(message)
})

test('a task saved on Windows runs as a clean one does', async () => {
  const windows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`
  const files = {
    'task.toml': windows('[tableread]\nunchanged = ["notes.txt"]\n'),
    'instruction.md': windows('Écris 42.\n答え\n'),
    'tests/test.sh': windows('#!/bin/sh\n\ngrep -x 42 answer.txt\n'),
  }
  const trial = await trialOf(files, { command: sh('cat; echo 42 > answer.txt') })
  expect(trial).toMatchObject({ outcome: 'pass', checks: [{ kind: 'tests' }, { kind: 'unchanged' }] })
  expect(trial.read('agent.log')).toBe('Écris 42.\n答え\n')
})

test("a Dockerfile that only copies files is followed, and Harbor's other keys are let through", async () => {
  const files = {
    ...toml('version = "1.0"\n[metadata]\ndifficulty = "easy"\n[environment]\nbuild_timeout_sec = 600.0\ncpus = 1'),
    ...docker(
      'ENV GREETING="good day"\nCOPY src/ \\\n  lib/\nCOPY --chown=me ["notes.txt", "READ  ME"]\ncopy notes.txt "a  b"',
    ),
    'environment/src/a.txt': '',
  }
  const trial = await trialOf(files, { command: sh('find . -type f | sort; echo $GREETING') })
  expect(trial.read('agent.log')).toBe('./READ  ME\n./a  b\n./lib/a.txt\ngood day\n')
})

test.each([
  ['ENV VALUE --max-old-space-size=64', '--max-old-space-size=64'],
  ['ARG PORT\nENV VALUE=$' + '{PORT:-8080}', '8080'],
  ['ARG PORT=80\nENV VALUE="$' + '{PORT:-8080}$' + '{PORT:+/tcp} $PORT\'s"', "80/tcp 80's"],
  ['ENV VALUE="two  \\\n# a comment\n  lines"', 'two    lines'],
  ['ENV VALUE=one\\\nword', 'oneword'],
  ["ENV VALUE='$HOME'", '$HOME'],
  ['ENV VALUE=\\$5\\ each', '$5 each'],
  ['ENV VALUE="say \\"a b\\" \\d"', 'say "a b" \\d'],
])('%j sets what Docker would', async (lines, value) => {
  const trial = await trialOf(docker(lines), { command: sh('printf %s "$VALUE"') })
  expect(trial.read('agent.log')).toBe(value)
})
