// What a command prints is masked here, so that no command can forget to. A command that cuts a text short, or that
// writes a file or straight to a stream, masks its own data first.
import { format } from 'node:util'
import { type Masker, masker } from '../secrets/masker.ts'
import { maskedStream } from '../secrets/stream.ts'

export function maskConsole(): void {
  for (const method of ['log', 'info', 'debug', 'warn', 'error'] as const) {
    const print = console[method].bind(console)
    console[method] = (...given) => print(masker().textOrJson(format(...given)))
  }
}

interface PassedOutput {
  onStdout(chunk: Buffer): void
  onStderr(chunk: Buffer): void
  /** Call it when the program has ended. It tells whether the program printed anything. */
  end(): boolean
}

/** Passes a program's output on to this process's own. */
export function passedOutput(mask: Masker): PassedOutput {
  let hasPrinted = false
  const copyTo = (stream: NodeJS.WriteStream) => (chunk: Buffer) => {
    hasPrinted = true
    stream.write(chunk)
  }
  const [stdout, stderr] = [maskedStream(copyTo(process.stdout), mask), maskedStream(copyTo(process.stderr), mask)]
  return {
    onStdout: stdout.write,
    onStderr: stderr.write,
    end() {
      stdout.end()
      stderr.end()
      return hasPrinted
    },
  }
}
