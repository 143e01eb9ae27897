channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - accelerate==1.16.0
      - filelock==4.7.0
      - huggingface-hub==2.8.0
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - torch==2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
