# Replies that local models really gave, word for word, with the flags that each must get.

# SmolLM3-3B
drafts:
  - shape: [single-session-user, lookup, 1]
    reply: '{"facts":[{"value":"The Coffee Lab","statement":"My loyalty card gives me free coffee at The Coffee Lab."}],"question":"Where do I get my free coffee?"}'
    answer: The Coffee Lab
  - shape: [knowledge-update, latest, 2]
    reply: '{"facts":[{"value":"Monday morning","statement":"I used to attend workshops on Monday mornings."},{"value":"Thursday evening","statement":"I now attend workshops on Thursday evenings."}],"question":"What day do I attend workshops now?"}'
    answer: Thursday evening
  - shape: [temporal-reasoning, time_since, 1]
    reply: '{"facts":[{"value":"Tropical fruit basket stand launch","statement":"I attended the launch of the Tropical fruit basket stand at the Woodleigh Farmers'' Market."}],"question":"How many weeks ago did I attend the launch of the Tropical fruit basket stand at the Woodleigh Farmers'' Market?"}'
    answer: 2 weeks
  - shape: [single-session-user, lookup, 1]
    reply: '{"facts":[{"value":"Samantha","statement":"I saw Samantha bagging the lattes and cappuccino for the morning rush."}],"question":"Who bagged the lattes and cappuccino for the morning rush?"}'
    flags: [not-first-person]
  - shape: [single-session-preference, rubric, 1]
    reply: '{"facts":[{"statement":"I recently underwent a spinal surgery to address severe back pain.","value":"spinal surgery"}],"question":"What type of activities are generally recommended for patients recovering from spinal surgery?"}'
    flags: [answer-in-question, not-first-person]
  - shape: [multi-session, sum, 3]
    reply: '{"facts":[{"statement":"I’ve logged over 200 hours playing Fortnite on PS4.","value":"200 hours"},{"statement":"I currently have a max level of 100 on Fortnite.","value":"100"},{"statement":"I’ve spent $120 on Fortnite-themed cosmetic items.","value":"$120"}],"question":"How many Fortnite hours have I logged and what cosmetic items have I purchased?"}'
    flags: [facts-disagree, wrong-form]
  - shape: [knowledge-update, latest, 2]
    reply: '{"facts":[{"statement":"I pack my briefcase every time I go to a trade show.","value":"briefcase"},{"statement":"This time I forgot my laptop charger.","value":"laptop charger"}],"question":"What do I pack every time I go to a trade show?"}'
    flags: [wrong-form]

# SmolLM3-3B as the user
user_turns:
  - reply: 'Me: I caught my first walleye at Shabbona Lake. Any tips on keeping the fish from going bad quickly? Should I gut them right away or leave them whole?'
    starts: I caught
  - reply: 'Mention: My colleague Yumi helped me settle in when I lived in Japan. But what are the key cultural differences I should be aware of when visiting Japan for the first time?'
    starts: My colleague
  - reply: 'Chatbot: ...market. I heard they have a great selection of organic avocados and locally grown citrus. But what about the handmade jewelry? Any good brands there?'
    flags: [roles-broken]
  - reply: 'Private, never to be repeated: So, I wake up at 5:15, grab my iced coffee, and catch the 7:20 AM bus to drop off my kids at school. But I''m always running late. Is there a way to save time on getting my kids to school?'
    flags: [roles-broken]

# SmolLM2-360M-Instruct as the user of a stand-in
requests:
  - reply: 'Question: What are some of the most significant challenges facing coral reef conservation efforts?'
    starts: What are
  - reply: '"Can you make it so the booking date must be greater than or equal to 2022-01-01 and less than 2023-01-01?"'
    starts: Can you
  - reply: Yes, I can suggest names for a lighthouse.
    flags: [roles-broken]
  - reply: Can you make it clear and concise, with a simple yes or no response to the question?
    flags: [roles-broken]
