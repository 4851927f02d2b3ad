replace: true
attributes:
  Demographic Information/age: their age and what it means for them
  Life Events/name change: a change of their name
  Lifestyle/Daily Routines/cleaning schedules: how and when they clean their home
  Lifestyle/Daily Routines/commuting: their commute
  Lifestyle/Daily Routines/work or school start time: when their work or school day starts
  Lifestyle/Eating and Cooking/snacking habits: their snacks
  Lifestyle/Event Participation/galleries and museums: the galleries and exhibitions they visit
  Lifestyle/Event Participation/lectures or workshops: the public lectures and seminars they attend
  Lifestyle/Event Participation/sports games: the matches they attend as a spectator
  Lifestyle/Media Consumption/podcast: the podcasts they follow
  Lifestyle/Media Consumption/tv show: the television series they follow
  Lifestyle/Media Consumption/youtube: the YouTube channels they watch
  Lifestyle/Recreation/board games: the board games they play
  Lifestyle/Recreation/collecting: collecting as a hobby
  Lifestyle/Recreation/dancing: their dancing
  Lifestyle/Recreation/video games: the video games they play, and their progress
  Lifestyle/Shopping/luxury vs budget shopping: where they splurge and where they save
  Lifestyle/Shopping/online shopping frequency: how often they order things online, and what
  Lifestyle/Social Media Engagement/hashtags: the hashtags they use and follow
  Lifestyle/Travel/airlines: their flights and airlines
  Situational Context/Social Context/family: their relatives and family life
conflict_groups:
  working hours:
  - Lifestyle/Daily Routines/commuting
  - Lifestyle/Daily Routines/work or school start time
