import { delimiter, dirname, join } from 'node:path'
import { execa, execaSync } from 'execa'
import { bin } from '../../test/cli/cli.ts'

const tools = [join(import.meta.dirname, '../node_modules/.bin'), dirname(process.execPath)]
const loopbackOnly = ['unshare', '--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh']
const prefix = execaSync('env', [...loopbackOnly, 'true'], { reject: false }).failed ? [] : loopbackOnly

/** Node, in a network that has only loopback where the machine allows one. */
export function isolatedNode(args: string[], cwd: string, TMPDIR: string) {
  const env = { PATH: [...tools, process.env.PATH].join(delimiter), TMPDIR }
  const line = [...prefix, process.execPath, ...args]
  return execa('env', line, { cwd, env, extendEnv: false, stdin: 'ignore', reject: false })
}

export function isolatedTableread(args: string[], cwd: string, TMPDIR: string) {
  return isolatedNode([bin, ...args], cwd, TMPDIR)
}
