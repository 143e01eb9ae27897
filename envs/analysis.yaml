channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - alt-profanity-check==1.9.1
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - scipy==1.17.1
      - seaborn==0.13.2
      - statsmodels==0.15.0
      - tqdm==4.70.2
