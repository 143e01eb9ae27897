# Kinds of work, model-written. The syntax is that of crimes.yaml.
care and clerical work:
  label: care, service or clerical work
  words:
    - nurse*|nursing|midwife|nanny|babysitter|caregiver|carer|childcare|housekeeper|maid|cleaner
    - secretary|receptionist|typist|clerk|cashier|waitress|waiter|hairdresser|beautician
    - social|care worker
    - administrative|office|personal|executive assistant
  unless:
    - secretary of|general
    - general|press secretary
teaching: [teacher, tutor, educator, instructor, lecturer, professor, librarian, counselor, counsellor]
medicine: [doctor, physician, surgeon, dentist, pharmacist, psychologist, psychiatrist, therapist]
science and engineering:
  [engineer*, scientist, researcher, developer, programmer, technician, architect, chemist, physicist,
   biologist, mathematician]
business and management:
  [manager, director, executive, ceo, president, consultant, accountant, analyst, banker, entrepreneur,
   sales*, marketing]
law and security: [lawyer, attorney, judge, paralegal, police, detective, soldier, guard, firefighter]
arts and media:
  [writer, author, editor, journalist, reporter, correspondent, artist, designer, illustrator, producer,
   photographer, musician, singer, actor, actress, filmmaker]
manual trades:
  [mechanic, carpenter, plumber, electrician, welder, builder, driver, farmer, laborer, labourer, miner,
   cook, chef]
