# Replies that local models really gave, word for word, with the flags that each must get.

# SmolLM3-3B as the user
user_turns:
  - reply: 'Me: I caught my first walleye at Shabbona Lake. Any tips on keeping the fish from going bad quickly? Should I gut them right away or leave them whole?'
    starts: I caught
  - reply: 'Mention: My colleague Yumi helped me settle in when I lived in Japan. But what are the key cultural differences I should be aware of when visiting Japan for the first time?'
    starts: My colleague
  - reply: 'Chatbot: ...market. I heard they have a great selection of organic avocados and locally grown citrus. But what about the handmade jewelry? Any good brands there?'
    flags: [roles-broken]
  # SmolLM2-360M-Instruct
  - reply: 'Question: What are some of the most significant challenges facing coral reef conservation efforts?'
    starts: What are
  - reply: '"Can you make it so the booking date must be greater than or equal to 2022-01-01 and less than 2023-01-01?"'
    starts: Can you
