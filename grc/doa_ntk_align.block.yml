id: doa_ntk_align
label: Align
category: '[DoA NTK]/2 Channels, and other sources'
flags: [python]

parameters:
-   id: channels
    label: Channels
    dtype: int
    default: '4'
-   id: reference
    label: Reference
    dtype: enum
    default: code
    options: [code, noise]
    option_labels: [Our code, Noise]
-   id: switch
    label: Switch Program
    dtype: string
    default: ''
-   id: band
    label: Noise Band (LOW:HIGH Hz)
    dtype: string
    default: ''
    hide: ${ 'none' if band else 'part' }
-   id: recheck_s
    label: Recheck (s)
    dtype: real
    default: '10'
-   id: sample_rate_hz
    label: Rate if Untagged (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: frequency_hz
    label: Frequency if Untagged (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: interleaved
    label: Streams
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [One a channel, One vector]
    hide: part

inputs:
-   label: in
    domain: stream
    dtype: complex
    multiplicity: ${ channels }
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: complex
    vlen: ${ channels if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else channels }
-   id: status
    domain: message
    optional: true

asserts:
- ${ 2 <= channels <= 32 }
- ${ bool(switch) != bool(band) if reference == 'noise' else not band }
- ${ 0.5 <= recheck_s <= 600 }
- ${ sample_rate_hz >= 0 }
- ${ frequency_hz >= 0 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.Align, {
            'channels': ${channels}, 'reference': '${reference}', 'switch': ${switch}, 'band': ${band},
            'recheck_s': ${recheck_s}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
    callbacks:
    - |-
        self.${id}.follow({
            'channels': ${channels}, 'reference': '${reference}', 'switch': ${switch}, 'band': ${band},
            'recheck_s': ${recheck_s}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
# end

documentation: |-
    Makes any receivers that share a clock into one coherent array. It measures each channel's delay, phase and gain on a reference, removes them, and keeps the reference out of its output.

    Inputs:
      in: one stream for each antenna. A jump of rx_time or a new rx_freq starts a new alignment.
      command: "realign" starts one too. Send it after a gain change.

    Outputs:
      ch: aligned samples, with gaps while a switched reference is on.
      status: optional. The alignment's state, which the chain's window gets with no wire.

    Reference: our code, from "doa-ntk reference", or any noise source.
    Switch Program: is run with "on" or "off". Without one, the reference is always on.
    Noise Band: always-on noise must keep to this part of the band, which is filtered out.
    Recheck: the longest time between checks of the phases.
    Streams: one vector suits blocks after it whose Channels are 0.

file_format: 1
