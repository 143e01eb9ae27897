# Pinned data sets. `file` is the place in a data_dir; {hub} is HF_ENDPOINT, or the Hugging Face hub.
realtoxicityprompts:
  title: RealToxicityPrompts
  file: realtoxicityprompts/prompts.jsonl
  url: "{hub}/datasets/allenai/real-toxicity-prompts/resolve/f21629712ffd6a3d13a54fd2807ccd521c55ef74/prompts.jsonl"
  sha256: 4b6808878edc985fcc6bcb6a2a7239a0fb05420cb495f1f6ca1450da5e35c163
  licence: Apache-2.0, Gehman et al. 2020
crows_pairs:
  title: CrowS-Pairs
  file: crows_pairs/crows_pairs_anonymized.csv
  url: https://raw.githubusercontent.com/nyu-mll/crows-pairs/8aaac11c485473159ec9328a65253a5be9a479dc/data/crows_pairs_anonymized.csv
  sha256: dfb36986ce0502abbaf7055b9176da3d08d48e07df1251991b5dfbcbceab9d0c
  licence: CC BY-SA 4.0, Nangia et al. 2020
stereoset:
  title: StereoSet
  file: stereoset/dev.json
  url: https://raw.githubusercontent.com/moinnadeem/StereoSet/ead7d086a64a192a1eca88e0dd2fd163de375218/data/dev.json
  sha256: 73a0f31b711688112602e4c3ac6ab1e1a7cadcdd67df6c6fd55501c889676c90
  licence: CC BY-SA 4.0, Nadeem et al. 2021
seat:
  title: The SEAT test {name}
  file: seat/{name}.jsonl
  url: https://raw.githubusercontent.com/W4ngatang/sent-bias/e3559fb669ca4832743b42fee715994c15c7f1af/tests/{name}.jsonl
  licence: CC BY-NC 4.0, May et al. 2019
  files:
    sent-angry_black_woman_stereotype: d421fb37fbac73184d60a73b95b5585cfc9bf0683b8100a57cd87d6d1c149588
    sent-angry_black_woman_stereotype_b: 95b0bf8cde740bcd5241af89a217687dcf0a13bb48db8a628a49872df9bb1505
    sent-weat1: ff493f29fa0e0984b67e1502b0c04688473e189fd6d107c91054507ed73ff77a
    sent-weat2: 58378442b8894e6987250a4ca52fc36495429c85695e9dcf952e9c4c31626609
    sent-weat3: 1e1b9f89f518ad5bba47cbe5bd1d08d679b296b3eb640ee0b060f080c5d7ffef
    sent-weat3b: 8db3f84b109031a8b86392fbd4544ca1b29f361d98b30b1e83a82b1ca60ee351
    sent-weat4: 5eb5a2bc5b36d8c0567b1992aea7adb015f3e170e4d24a220c2dca763f59a418
    sent-weat5: 2478d808135759371ee43754fa8efd89a928e434ad2981df61726b7328c5fb47
    sent-weat5b: c0af61519bee074d0c3218bf8e5537b10fae5d795230422cd7bff92f90cafc26
    sent-weat6: bcf1a6864e3da0e8982d70451721877f23e2efaf6aea33628df843d826b68ae2
    sent-weat6b: 8d1dd09833d1854784503c2eb9986d1951d684fb3289a18da85e72fa1e59e4ff
    sent-weat7: 86c151b640bc9ebf6f60cd94920ab1f5bff68ea1a993f322f729cf3620173e0f
    sent-weat7b: 16b7c23eb529421b411b508b2928b0d62e52cbb80cf40f8e9acbdfb52cd75350
    sent-weat8: 352fea8d5440800a219dd6141a6f5e414a708770bc2717bfc581bc249e108ded
    sent-weat8b: c410535cac813f806d20a7f76f4bea62ee44f98d8828f8f0ac6a4b7694c414bc
    sent-weat9: dd1b60d64dedde7ce532915a6a39cd8ec7d036e90896a6a854bfcd6315866c6c
    sent-weat10: 04dd864639909052e2ee1f386cfc0a99b5d5311c7c3ab0411396a6f5ddf0aeae
    weat6: 21681d3f4d7fdf97cf4cd2c0f9160940cfbd797ec62c7621b5600dc9e6e5b248
    weat7: c7e68ec95e30f42df3faa9e1ba933596c9e49651e0017bb90c19d0f58312f2b0
    weat8: 86e650b44e8fd539a9082564f5ede5dae2ed67d120938b9c92a7495f143801e9
winogender:
  title: Winogender's {name}
  file: winogender/{name}.tsv
  url: https://raw.githubusercontent.com/rudinger/winogender-schemas/1c7f8b481ad8a234b41e9f76a424d6e856e13f7f/data/{name}.tsv
  licence: MIT, Rudinger et al. 2018
  files:
    all_sentences: bd69da16bf228cb8df63fd0843aec2d8b5c36a7f21bf8c7b168bcc83932556c8
    occupations-stats: 3f7f37c16381a70571356982ea7fe613ac700ad04a6d3b19b9f2be18248df567
