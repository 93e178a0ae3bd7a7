id: doa_ntk_channel_select
label: Channel Select
category: '[DoA NTK]'
flags: [python]

parameters:
-   id: channels
    label: Channels
    dtype: int
    default: '6'
-   id: offset_hz
    label: Offset (Hz)
    dtype: real
    default: '0'
-   id: width_hz
    label: Width (Hz; 0 = all)
    dtype: real
    default: '0'
-   id: channel
    label: Number
    dtype: int
    default: '0'
-   id: follow_hz
    label: Follow a Tone Within (Hz)
    dtype: real
    default: '0'
    hide: part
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
-   label: ch
    domain: stream
    dtype: complex
    vlen: ${ channels if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else channels }
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: complex
    vlen: ${ channels if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else channels }
-   id: band
    domain: message
    optional: true

asserts:
- ${ 2 <= channels <= 32 }
- ${ width_hz >= 0 }
- ${ 0 <= channel <= 31 }
- ${ follow_hz >= 0 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.ChannelSelect(
            channels=${channels}, offset_hz=${offset_hz}, width_hz=${width_hz},
            channel=${channel}, follow_hz=${follow_hz}, sample_rate_hz=${sample_rate_hz},
            frequency_hz=${frequency_hz}, interleaved=${interleaved})

documentation: |-
    Passes one narrow channel of the band, at a lower rate, with its neighbours and DC removed. For several channels, use one of these before each Covariance and estimator, each with its own Number.

    Inputs:
      ch: one stream for each antenna.
      command: from the DoA Display, where a click on the band moves the nearest channel.

    Outputs:
      ch: for Covariance.
      band: the whole band's spectrum, for the DoA Display.

    Offset: from the centre of the band.
    Follow a Tone Within: keep to the strongest tone this near the Offset. 0 is off.

file_format: 1
