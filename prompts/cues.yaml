# What code draws from, so that no two people or chats start from the same prompt. Each list is split on ";".
jobs: >-
  nurse; bus driver; primary teacher; accountant; graduate student; electrician; retired postal worker; chef;
  librarian; programmer; florist; pharmacist; carpenter; solicitor; barista; dairy farmer; graphic designer;
  paramedic; dental hygienist; warehouse supervisor; translator; social worker; plumber; air traffic controller;
  hairdresser; insurance adjuster; veterinary nurse; civil engineer; shop owner; radiographer; train conductor;
  museum guide; sound technician; estate agent; court clerk; fisheries inspector; midwife; data analyst; baker;
  security guard; physiotherapist; land surveyor; call centre trainer; tailor; firefighter; hotel receptionist;
  optician; lab technician; journalist; care home manager; welder; speech therapist; park ranger; tax officer;
  delivery rider; piano teacher; architect; customs broker; school caretaker; wedding photographer; ferry mechanic;
  recruiter; water engineer; stay-at-home parent; retired army cook; apprentice joiner; union organiser; archivist;
  football coach; crane operator; dietitian; bank teller; game tester; landscape gardener; probation officer;
  flight attendant; actuary; market trader; driving instructor; wind turbine technician; copy editor; brewer
places: >-
  Dayton, Ohio; Leeds; Hamilton, Ontario; Eugene, Oregon; Cork; Geelong; El Paso; Dunedin; Chicago; Aberdeen;
  Singapore; Pueblo, Colorado; Durban; Lowell, Massachusetts; Porto; Pune; Savannah; Kisumu; Leipzig; Cardiff;
  Halifax, Nova Scotia; Duluth; Hobart; Cebu City; Ibadan; Kochi; Gothenburg; Tampere; Utrecht; Ghent; Lyon;
  Valencia; Bologna; Wrocław; Brno; Thessaloniki; İzmir; Amman; Accra; Kigali; Windhoek; Penang; Da Nang; Busan;
  Sapporo; Taichung; Perth; Wellington; Suva; Honolulu; Anchorage; Fresno; Tucson; Tulsa; Baton Rouge; Raleigh;
  Buffalo; Baltimore; Winnipeg; Calgary; Kingston, Jamaica; Port of Spain; Monterrey; Medellín; Curitiba;
  Valparaíso; Montevideo; Belfast; Norwich; Plymouth; Sheffield; a village in Cumbria; a small town in Iowa;
  rural Saskatchewan; a town in the Queensland outback; Reykjavík; Tallinn; Ljubljana; Colombo; Lahore; Dubai
households: >-
  lives alone; lives with a partner; is married, with a toddler; is married, with two teenagers; shares a flat with
  two friends; is a single parent of one; lives with an elderly parent; is divorced, with grown children; is newly
  engaged; lives with a sibling; lives in a large three-generation home; lives alone with two pets; rents out a room
means: counts every coin; gets by; is comfortable but careful; is paying off a debt; is well off; is saving hard
voices: >-
  brisk and plain; chatty, with digressions; dry and understated; warm and a little anxious; precise, fond of detail;
  lower-case and quick, with few commas; cheerful and self-mocking; formal, as in a letter; blunt and impatient;
  thoughtful, thinking aloud; fluent but not native; full of questions and second thoughts
needs: >-
  choose between two options; plan something step by step; put a small problem right; word a message; spend less;
  understand how something works; get ideas; check their own reasoning; prepare for a talk with someone; build a
  habit; learn a technique; make a checklist; get a second opinion; save time; explain something to a relative
tasks: >-
  write a short Python function for; write an SQL query for; draft an email about; write slogans for; write a poem
  about; make a checklist for; write a product description for; suggest names for; write a spreadsheet formula for;
  outline a presentation on; write quiz questions about; debug a shell script for; edit a paragraph about; write a
  regular expression for; draft a policy for; write a scene set in; design a survey about; write release notes for;
  estimate the running costs of; write a job advert for; write a safety notice for; plan test cases for
settings: >-
  a parking garage; a hotel booking system; a warehouse; a school timetable; a weather station; a recycling plant;
  a lighthouse; a payroll system; a ferry service; a fire drill; a space probe; a city library; a wind farm; a help
  desk; an election count; a post office; a cable car; a seed bank; an auction house; a toll bridge; a print shop;
  a grain silo; a planetarium; a lost property office; a container port; a radio station; a desalination plant;
  an ice rink; a quarry; a chess federation; a vending machine fleet; a snow plough depot; a translation agency
angles: >-
  the history of; the science behind; the economics of; a common misconception about; the future of; the main
  problems of; the ethics of; an unsolved question about; the people behind; the measurement of; the politics of
subjects: >-
  volcanoes; the printing press; coral reefs; inflation; Roman aqueducts; black holes; vaccines; the Silk Road;
  nuclear power; glaciers; cryptography; the Panama Canal; bird migration; earthquakes; railways; antibiotics; the
  Mayan calendar; satellites; desert irrigation; suspension bridges; ocean currents; steel making; rainforests; the
  telegraph; copyright; hurricanes; map making; batteries; the Hanseatic League; tides; paper money; peat bogs;
  the metric system; sign languages; lichens; the Mali Empire; radar; salt; time zones; Antarctic treaties; glass;
  the census; fermentation; submarine cables; prime numbers; the Ottoman navy; soil; eclipses; cuneiform; concrete;
  whale song; the abacus; monsoons; public sanitation; rubber; meteorites; juries; the Inca roads; dyes
