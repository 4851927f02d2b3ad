# What users' backgrounds are about. The attribute names are those of LongMemEval (Wu et al., 2025), Table 5.
format_version: 1

# Category/[subcategory/]name: what the attribute covers.
attributes:
  Demographic Information/age: their age and what it means for them
  Demographic Information/gender: their gender and how they describe it
  Demographic Information/ethnicity: their ethnic heritage and its customs
  Demographic Information/nationality: their citizenship, passports and ties to a country
  Demographic Information/language: the languages they speak or are learning
  Demographic Information/education level: their schooling and qualifications
  Demographic Information/occupation: their job and daily work
  Lifestyle/Shopping/online shopping frequency: how often they order things online, and what
  Lifestyle/Shopping/favorite stores: the shops they keep going back to
  Lifestyle/Shopping/loyalty program: their reward cards, points and memberships
  Lifestyle/Shopping/sales events: what they buy in seasonal sales
  Lifestyle/Shopping/coupons: the coupons and discount codes they use
  Lifestyle/Shopping/gift purchasing habits: the gifts they choose and buy
  Lifestyle/Shopping/eco-friendly product preferences: the sustainable products they choose
  Lifestyle/Shopping/luxury vs budget shopping: where they splurge and where they save
  Lifestyle/Shopping/technology gadget purchasing: the gadgets they shop for
  Lifestyle/Shopping/fashion and apparel: the fashion they follow and shop for
  Lifestyle/Shopping/grocery shopping: their grocery shopping
  Lifestyle/Shopping/shopping for others: the errands and shopping they do for other people
  Lifestyle/Media Consumption/book: the books they pick and finish
  Lifestyle/Media Consumption/movie: the films they watch
  Lifestyle/Media Consumption/tv show: the television series they follow
  Lifestyle/Media Consumption/music: the music they listen to
  Lifestyle/Media Consumption/podcast: the podcasts they follow
  Lifestyle/Media Consumption/video game: the video game releases they follow and buy
  Lifestyle/Media Consumption/streaming service: their streaming subscriptions
  Lifestyle/Media Consumption/theater: the plays and musicals they follow
  Lifestyle/Media Consumption/magazine and newspaper: the magazines and newspapers they read
  Lifestyle/Media Consumption/youtube: the YouTube channels they watch
  Lifestyle/Media Consumption/educational content: the online courses and documentaries they learn from
  Lifestyle/Media Consumption/audiobook and e-book: their audiobooks and e-books
  Lifestyle/Social Media Engagement/posting: what they post on social media
  Lifestyle/Social Media Engagement/commenting: the comments and discussions they join online
  Lifestyle/Social Media Engagement/followers: their followers on social media
  Lifestyle/Social Media Engagement/groups: the online groups they belong to
  Lifestyle/Social Media Engagement/hashtags: the hashtags they use and follow
  Lifestyle/Social Media Engagement/campaigns: the social media campaigns they take part in
  Lifestyle/Social Media Engagement/messaging: their messaging apps and group chats
  Lifestyle/Social Media Engagement/live streaming: the live streams they host or watch
  Lifestyle/Social Media Engagement/social media breaks: the breaks they take from social media
  Lifestyle/Daily Routines/wake-up time: when and how they wake up
  Lifestyle/Daily Routines/bedtime: when and how they go to bed
  Lifestyle/Daily Routines/work or school start time: when their work or school day starts
  Lifestyle/Daily Routines/meal time: when they eat their meals
  Lifestyle/Daily Routines/exercise routines: their regular workouts
  Lifestyle/Daily Routines/coffee or tea break: their coffee and tea breaks
  Lifestyle/Daily Routines/commuting: their commute
  Lifestyle/Daily Routines/evening activities: how they spend their evenings
  Lifestyle/Daily Routines/weekend routines: how they spend their weekends
  Lifestyle/Daily Routines/cleaning schedules: how and when they clean their home
  Lifestyle/Daily Routines/time spent with family or friends: the regular time they keep for family and friends
  Lifestyle/Travel/frequency: how often they travel
  Lifestyle/Travel/destination: the places they visit or want to visit
  Lifestyle/Travel/road trips: their road trips
  Lifestyle/Travel/travel agencies: the travel agents and booking services they use
  Lifestyle/Travel/outdoor adventures: their hiking, camping and other outdoor adventures
  Lifestyle/Travel/airlines: their flights and airlines
  Lifestyle/Travel/hotel: the hotels they stay in
  Lifestyle/Travel/travel with family vs solo travel: travelling alone or with family
  Lifestyle/Travel/packing habits: how they pack for a journey
  Lifestyle/Recreation/reading: reading as a pastime, and their book clubs
  Lifestyle/Recreation/painting: their painting and drawing
  Lifestyle/Recreation/musical instruments: the instruments they play and practise
  Lifestyle/Recreation/dancing: their dancing
  Lifestyle/Recreation/watching sports: the teams and matches they watch
  Lifestyle/Recreation/participating in sports: the sports they play
  Lifestyle/Recreation/gardening: their garden and what they grow
  Lifestyle/Recreation/bird watching: their bird watching
  Lifestyle/Recreation/fishing or hunting: their fishing or hunting
  Lifestyle/Recreation/board games: the board games they play
  Lifestyle/Recreation/video games: the video games they play, and their progress
  Lifestyle/Recreation/fitness classes: the fitness classes they attend
  Lifestyle/Recreation/yoga: their yoga practice
  Lifestyle/Recreation/sculpting: their sculpture and pottery
  Lifestyle/Recreation/photography: the photographs they take
  Lifestyle/Recreation/stand-up comedy: the stand-up comedy they watch or perform
  Lifestyle/Recreation/writing: the stories, poems or blogs they write
  Lifestyle/Recreation/collecting: collecting as a hobby
  Lifestyle/Recreation/model building: the scale models they build
  Lifestyle/Recreation/aquarium keeping: their aquarium and its fish
  Lifestyle/Eating and Cooking/home cooking: the meals they cook at home
  Lifestyle/Eating and Cooking/food delivery: the takeaway food they order
  Lifestyle/Eating and Cooking/vegetarian or vegan: their vegetarian or vegan eating
  Lifestyle/Eating and Cooking/favorite cuisines: the cuisines and restaurants they like best
  Lifestyle/Eating and Cooking/snacking habits: their snacks
  Lifestyle/Eating and Cooking/barbecue: their grilling and barbecues
  Lifestyle/Eating and Cooking/baking: the bread and cakes they bake
  Lifestyle/Eating and Cooking/cocktail mixing: the cocktails they mix
  Lifestyle/Eating and Cooking/cooking classes: the cooking classes they take
  Lifestyle/Event Participation/concerts: the concerts they go to
  Lifestyle/Event Participation/theater: the stage performances they attend
  Lifestyle/Event Participation/galleries and museums: the galleries and exhibitions they visit
  Lifestyle/Event Participation/sports games: the matches they attend as a spectator
  Lifestyle/Event Participation/film festivals: the film festivals they attend
  Lifestyle/Event Participation/religious services: the religious services they attend
  Lifestyle/Event Participation/book readings: the author readings and signings they attend
  Lifestyle/Event Participation/charity events: the fundraisers and charity events they join
  Lifestyle/Event Participation/trade shows: the trade shows they attend
  Lifestyle/Event Participation/lectures or workshops: the public lectures and seminars they attend
  Lifestyle/Event Participation/theme parks: their theme park visits
  Lifestyle/Event Participation/local markets: the farmers' markets and craft fairs they visit
  Lifestyle/Event Participation/networking events: the professional meetups they attend
  Lifestyle/Event Participation/sports: the races and tournaments they enter
  Lifestyle/Event Participation/auto racing: the motor races they attend or drive in
  Lifestyle/Event Participation/workshops: the hands-on workshops they take
  Lifestyle/Event Participation/museum tours: the guided museum tours they join
  Situational Context/Home/living room: their living room
  Situational Context/Home/kitchen: their kitchen and its appliances
  Situational Context/Home/bathroom: their bathroom
  Situational Context/Home/room style: how their rooms are decorated
  Situational Context/Home/room lighting: the lamps and lighting in their home
  Situational Context/Home/furniture: their furniture
  Situational Context/Home/technology: their home's internet connection and smart devices
  Situational Context/Home/plants: their houseplants
  Situational Context/Social Context/alone: the time they spend alone
  Situational Context/Social Context/family: their relatives and family life
  Situational Context/Social Context/friends: their friends
  Situational Context/Social Context/interactions with strangers: their encounters with strangers
  Situational Context/Time Context/time of day: what they do at particular times of day
  Situational Context/Time Context/day of week: what they do on particular days of the week
  Situational Context/Time Context/seasonal: how their life changes with the seasons
  Life Events/graduations: graduations, their own or those of people close to them
  Life Events/academic achievements: their grades, prizes and scholarships
  Life Events/study abroad: their studies in another country
  Life Events/significant academic projects: their thesis or research projects
  Life Events/job promotions: their promotions and career steps
  Life Events/starting a business: the business they are starting
  Life Events/births and adoptions: births and adoptions in their circle
  Life Events/marriages: engagements and weddings
  Life Events/family reunions: their family reunions
  Life Events/illness or surgeries: their illnesses, operations and recovery
  Life Events/mental health journeys: their therapy and mental wellbeing
  Life Events/purchasing a home: their search for a home to buy
  Life Events/trips: the big trips they have taken
  Life Events/movement: moving house or city
  Life Events/living abroad: their life in a foreign country
  Life Events/refugee or immigration: their immigration, visas and resettlement
  Life Events/loss of loved ones: the people they have lost, and how they remember them
  Life Events/name change: a change of their name
  Life Events/belief: their faith and convictions
  Life Events/milestone: their anniversaries and personal milestones
  Belongings/cars: their cars
  Belongings/bikes: their bicycles
  Belongings/vehicles: their motorbikes, vans, boats and other vehicles
  Belongings/computer: their computers
  Belongings/phone: their phones
  Belongings/pet: their pets
  Belongings/farm animal: their chickens, goats and other farm animals
  Belongings/animal care items: the food and equipment they keep for their animals
  Belongings/home: the house or flat they own
  Belongings/land: the land they own
  Belongings/art: the artworks they own
  Belongings/antiques: their antiques
  Belongings/collectible: their coins, cards and other collectibles
  Belongings/rare items: the rare things they own
  Belongings/clothing: the clothes in their wardrobe
  Belongings/jewelry: their jewellery and watches
  Belongings/shoes: their shoes
  Belongings/bag: their bags
  Belongings/sports gear: their sports equipment
  Belongings/musical instruments: the musical instruments they own
  Belongings/health related devices: their fitness trackers and medical devices
  Belongings/crafting: their craft tools and supplies
  Belongings/photography: their cameras and lenses

# Attributes that can state the same fact. None serves as filler for a question about another in its group.
conflict_groups:
  reading:
    - Lifestyle/Media Consumption/book
    - Lifestyle/Media Consumption/audiobook and e-book
    - Lifestyle/Recreation/reading
    - Lifestyle/Event Participation/book readings
  theater:
    - Lifestyle/Media Consumption/theater
    - Lifestyle/Event Participation/theater
  video games:
    - Lifestyle/Media Consumption/video game
    - Lifestyle/Recreation/video games
  instruments:
    - Lifestyle/Recreation/musical instruments
    - Belongings/musical instruments
  photography:
    - Lifestyle/Recreation/photography
    - Belongings/photography
  travel:
    - Lifestyle/Travel/frequency
    - Lifestyle/Travel/destination
    - Lifestyle/Travel/road trips
    - Life Events/trips
    - Lifestyle/Travel/travel with family vs solo travel
    - Lifestyle/Travel/airlines
    - Lifestyle/Travel/hotel
    - Lifestyle/Travel/travel agencies
  outdoors:
    - Lifestyle/Travel/outdoor adventures
    - Life Events/trips
    - Lifestyle/Travel/road trips
  living abroad:
    - Life Events/study abroad
    - Life Events/living abroad
    - Life Events/refugee or immigration
    - Demographic Information/nationality
  housing:
    - Life Events/purchasing a home
    - Belongings/home
    - Life Events/movement
    - Belongings/land
  education:
    - Demographic Information/education level
    - Life Events/graduations
    - Life Events/academic achievements
    - Life Events/significant academic projects
    - Life Events/study abroad
  work:
    - Demographic Information/occupation
    - Life Events/job promotions
    - Life Events/starting a business
  working hours:
    - Lifestyle/Daily Routines/work or school start time
    - Lifestyle/Daily Routines/commuting
    - Lifestyle/Daily Routines/wake-up time
  daily rhythm:
    - Situational Context/Time Context/time of day
    - Lifestyle/Daily Routines/wake-up time
    - Lifestyle/Daily Routines/bedtime
    - Lifestyle/Daily Routines/meal time
    - Lifestyle/Daily Routines/coffee or tea break
    - Lifestyle/Daily Routines/evening activities
  weekly rhythm:
    - Situational Context/Time Context/day of week
    - Lifestyle/Daily Routines/weekend routines
    - Lifestyle/Daily Routines/cleaning schedules
  exercise:
    - Lifestyle/Daily Routines/exercise routines
    - Lifestyle/Recreation/fitness classes
    - Lifestyle/Recreation/yoga
    - Lifestyle/Recreation/participating in sports
  playing sports:
    - Lifestyle/Recreation/participating in sports
    - Lifestyle/Event Participation/sports
    - Belongings/sports gear
  watching sports:
    - Lifestyle/Recreation/watching sports
    - Lifestyle/Event Participation/sports games
    - Lifestyle/Event Participation/auto racing
  museums:
    - Lifestyle/Event Participation/galleries and museums
    - Lifestyle/Event Participation/museum tours
  classes:
    - Lifestyle/Event Participation/lectures or workshops
    - Lifestyle/Event Participation/workshops
    - Lifestyle/Eating and Cooking/cooking classes
  collections:
    - Lifestyle/Recreation/collecting
    - Belongings/collectible
    - Belongings/rare items
    - Belongings/antiques
    - Belongings/art
  clothes:
    - Lifestyle/Shopping/fashion and apparel
    - Belongings/clothing
    - Belongings/shoes
    - Belongings/bag
    - Belongings/jewelry
    - Lifestyle/Shopping/luxury vs budget shopping
  gadgets:
    - Lifestyle/Shopping/technology gadget purchasing
    - Situational Context/Home/technology
    - Belongings/computer
    - Belongings/phone
    - Belongings/health related devices
  gifts:
    - Lifestyle/Shopping/gift purchasing habits
    - Lifestyle/Shopping/shopping for others
  discounts:
    - Lifestyle/Shopping/loyalty program
    - Lifestyle/Shopping/sales events
    - Lifestyle/Shopping/coupons
  shops:
    - Lifestyle/Shopping/favorite stores
    - Lifestyle/Shopping/grocery shopping
    - Lifestyle/Shopping/online shopping frequency
  screen:
    - Lifestyle/Media Consumption/movie
    - Lifestyle/Media Consumption/tv show
    - Lifestyle/Media Consumption/streaming service
  films:
    - Lifestyle/Media Consumption/movie
    - Lifestyle/Event Participation/film festivals
  music:
    - Lifestyle/Media Consumption/music
    - Lifestyle/Event Participation/concerts
  animals:
    - Belongings/pet
    - Belongings/farm animal
    - Belongings/animal care items
    - Lifestyle/Recreation/aquarium keeping
  vehicles:
    - Belongings/cars
    - Belongings/bikes
    - Belongings/vehicles
  plants:
    - Lifestyle/Recreation/gardening
    - Situational Context/Home/plants
  rooms:
    - Situational Context/Home/living room
    - Situational Context/Home/room style
    - Situational Context/Home/room lighting
    - Situational Context/Home/furniture
  family:
    - Situational Context/Social Context/family
    - Lifestyle/Daily Routines/time spent with family or friends
    - Life Events/family reunions
    - Life Events/births and adoptions
  friends:
    - Situational Context/Social Context/friends
    - Lifestyle/Daily Routines/time spent with family or friends
  faith:
    - Lifestyle/Event Participation/religious services
    - Life Events/belief
  cooking:
    - Lifestyle/Eating and Cooking/home cooking
    - Lifestyle/Eating and Cooking/baking
    - Lifestyle/Eating and Cooking/barbecue
    - Lifestyle/Eating and Cooking/cooking classes
  diet:
    - Lifestyle/Eating and Cooking/vegetarian or vegan
    - Lifestyle/Eating and Cooking/favorite cuisines
    - Lifestyle/Eating and Cooking/food delivery
    - Lifestyle/Eating and Cooking/home cooking
  social media:
    - Lifestyle/Social Media Engagement/posting
    - Lifestyle/Social Media Engagement/followers
    - Lifestyle/Social Media Engagement/hashtags
    - Lifestyle/Social Media Engagement/campaigns
    - Lifestyle/Social Media Engagement/commenting
  health:
    - Life Events/illness or surgeries
    - Life Events/mental health journeys
    - Belongings/health related devices
  heritage:
    - Demographic Information/ethnicity
    - Demographic Information/nationality
    - Demographic Information/language
  milestones:
    - Demographic Information/age
    - Life Events/milestone
  marriage:
    - Life Events/marriages
    - Life Events/name change
    - Life Events/milestone
  professional events:
    - Lifestyle/Event Participation/trade shows
    - Lifestyle/Event Participation/networking events
