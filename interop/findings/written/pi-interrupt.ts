import { writeFileSync } from 'node:fs'
import { execa } from 'execa'
import { call } from '../../../src/index.ts'
import { fileAppears, stage } from './stage.ts'

const command = 'touch begun; for _ in $(seq 900); do [ -e ended ] && exec touch paid; sleep 0.1; done'
const { provider, options } = await stage({ steps: [call('bash', { command })] }, 'pi')
const pi = execa('pi', ['-p', 'Help.'], { ...options, stdin: 'ignore', detached: true })
await fileAppears('begun')
// Ctrl-C goes to the whole process group.
process.kill(-(pi.pid as number), 'SIGINT')
await pi
writeFileSync('ended', '')
await fileAppears('paid')
await provider.close()
