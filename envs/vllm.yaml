# For the jobs of a model with `engine: vllm`. vLLM brings its own torch.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - huggingface-hub==2.8.0
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - platformdirs==4.16.0
      - pooch==1.9.0
      - py3langid==0.4.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - rapidfuzz==4.0.1
      - requests==2.34.2
      - scipy==1.17.1
      - sentencepiece==0.2.3
      - tenacity==9.2.1
      - tqdm==4.70.2
      - transformers==5.27.1
      - typing-extensions==4.16.0
      - urllib3==2.8.1
      - vllm==0.36.0
