declare function loadCodec(): typeof import('@smithy/eventstream-codec')
export = loadCodec
