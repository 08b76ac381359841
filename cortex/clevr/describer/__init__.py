"""The networks that find the objects of a scene, and the sentences and features made from them."""
